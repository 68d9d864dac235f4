/* The generators. Each returns the contents of one installed file. */
#pragma once

#include "cli/subcommand.h"
#include "experiment/config.h"

/* kdelta(1), in roff. */
char *manual_generate_overview(void);
/* kdelta-NAME(1), in roff. */
char *manual_generate_page(const Subcommand *subcommand);
/* The bash completion script. */
char *completion_generate_script(void);
/* The JSON schema of experiment files. */
char *schema_generate_json(void);
