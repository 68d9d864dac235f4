/* Adds a host program to a Payload, with its shared libraries or its interpreter. */
#pragma once

#include "guest/command.h"
#include "guest/payload.h"

/* Adds the program or script at `host_path` to command->directory, and appends to `command` the
 * arguments and environment that run it. With `in_image`, a script uses the image's interpreter,
 * and a program's libraries are kept separate from the image's. */
[[nodiscard]] bool program_add_to_payload(Payload *payload, const char *host_path, bool in_image,
                                          Command *command, GError **error);

/* Adds the ELF program `host_path` at `path` in the built-in guest, and its libraries at their host
 * paths. */
[[nodiscard]] bool program_install(Payload *payload, const char *path, const char *host_path,
                                   GError **error);

/* Adds the program `name` from the host's PATH, with a wrapper script in GUEST_TOOLS. */
[[nodiscard]] bool program_add_tool(Payload *payload, const char *name, bool in_image,
                                    GError **error);
/* Adds `directory` with copies of the host's `files`, which may be directories, and calls
 * program_add_tool() for each of `tools`. */
[[nodiscard]] bool program_add_support_files(Payload *payload, const char *directory,
                                             const GPtrArray *files, const GPtrArray *tools,
                                             bool in_image, GError **error);
