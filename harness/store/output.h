/* Creates the results directory and the file of -o, without overwriting existing data. */
#pragma once

#include <glib.h>

/* Checks that both paths are writable and that the directory is empty or absent. Modifies nothing.
 * Either path may be nullptr, which for `results_directory` selects the default. */
[[nodiscard]] bool output_check(const char *results_directory, const char *csv_path,
                                GError **error);
/* Creates `results_directory`, or if that is nullptr the next numbered directory in
 * kdelta-results/. Returns its path. */
[[nodiscard]] char *output_create_directory(const char *results_directory, GError **error);
/* Opens `path` for appending, and returns the descriptor. A non-empty regular file is first renamed
 * to PATH.~N~, and *backup_path is set to that name, which the caller frees even on failure. */
[[nodiscard]] int output_open_file(const char *path, char **backup_path, GError **error);
/* For a run that could not start: removes the files that it created in `directory`, and renames
 * `backup_path`, unless it is nullptr, to its original name. */
void output_roll_back(const char *directory, const char *backup_path);
