#include "run/page_size.h"

#include "base/list.h"
#include "base/text.h"
#include "experiment/cmdline.h"
#include "vm/pages.h"

static bool cmdline_requests_huge_pages(const char *cmdline)
{
    return cmdline && g_regex_match_simple("(^|\\s)(transparent[_-]hugepage=(?!never)|thp[_-]anon=|"
                                           "hugepages=(?!0\\b))",
                                           cmdline, G_REGEX_RAW, 0);
}

/* Whether a workload requests huge pages, or the kernel parameters enable or compare them. */
static bool config_needs_huge_host_pages(const ExperimentConfig *config)
{
    FOR_EACH (const Job, job, config->jobs)
        FOR_EACH_TEXT (parameter, job->parameters)
            if (g_str_has_prefix(parameter, "huge=") &&
                strtol(strchr(parameter, '=') + 1, nullptr, 10))
                return true;
    /* A variant that disables them is compared with one that has them. */
    FOR_EACH (const VariantSpec, spec, config->variant_specs)
        if (cmdline_requests_huge_pages(spec->cmdline) ||
            cmdline_has_parameter(spec->cmdline, "transparent_hugepage"))
            return true;
    return cmdline_requests_huge_pages(config->append);
}

long page_size_select(const ExperimentConfig *config)
{
    if (!config_get_backend(config)->is_native)
        return 0;
    if (config->host_pages == HOST_PAGES_BASE)
        return PAGES_BASE_SIZE;
    if (config->host_pages == HOST_PAGES_HUGE || config_needs_huge_host_pages(config))
        return PAGES_HUGE_SIZE;
    /* A daemon's QEMU does not inherit this process's setting. */
    return config->connect ? 0 : PAGES_BASE_SIZE;
}
