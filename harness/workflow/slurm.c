#include "workflow/slurm.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tool.h"
#include "experiment/config_load.h"
#include "run/kernel_set.h"
#include "store/output.h"
#include "store/shards.h"
#include "workflow/error.h"

/* Arguments: the quoted path of kdelta, and the number of shards. A directory without a manifest
 * has no samples, so it is safe to remove. */
static const char shard_script_format[] =
    "#!/bin/sh\n"
    "#SBATCH --mem=0\n"
    "# Runs one shard, or resumes it if the task was requeued.\n"
    "directory=" SHARDS_DIRECTORY_PREFIX "$SLURM_ARRAY_TASK_ID\n"
    "[ ! -e \"$directory/manifest.json\" ] || exec %1$s resume \"$directory\"\n"
    "rm -rf \"$directory\"\n"
    "exec %1$s run experiment.json --shard \"$SLURM_ARRAY_TASK_ID/%2$d\" "
    "--results \"$directory\"\n";

/* Arguments: the quoted path of kdelta, and the gate's option with a trailing space, or "". */
static const char report_script_format[] = "#!/bin/sh\n"
                                           "%1$s report \"$PWD\" %2$s--format html >report.html\n"
                                           "%1$s report \"$PWD\" %2$s>report.txt 2>&1\n"
                                           "status=$?\n"
                                           "echo $status >status\n"
                                           "exit $status\n";

void slurm_result_clear(SlurmResult *result)
{
    g_free(result->directory);
    g_free(result->report_text);
}

/* Writes experiment.json, shard.sh and report.sh into `directory`. */
static bool write_job_files(const ExperimentConfig *config, const char *directory, GError **error)
{
    /* A single shard cannot evaluate the gate, so --fail-above moves to the report job. */
    g_autoptr(json_t) settings = fields_write(config_fields, config);
    const char *threshold = json_get_text(settings, "fail-above");
    g_autofree char *gate_option =
        threshold ? g_strdup_printf("--fail-above %s ", threshold) : g_strdup("");
    json_object_del(settings, "fail-above");
    json_object_del(settings, "results");
    json_object_del(settings, "shard");

    g_autofree char *self_path = tool_get_self_path();
    g_autofree char *kdelta = text_quote_for_shell(self_path);
    g_autofree char *shard_script =
        g_strdup_printf(shard_script_format, kdelta, config->shard.count);
    g_autofree char *report_script = g_strdup_printf(report_script_format, kdelta, gate_option);
    g_autofree char *settings_path = PATH_JOIN(directory, "experiment.json");
    return json_write_object(settings_path, settings, error) &&
           file_write_text(directory, "shard.sh", shard_script, 0777, error) &&
           file_write_text(directory, "report.sh", report_script, 0777, error);
}

/* Validates the experiment, builds its kernels, and creates the results directory with the job
 * files. Returns the directory's absolute path. */
static char *create_job_directory(const ExperimentConfig *config, ProgressCallback *report_progress,
                                  GError **error)
{
    if (config->csv_path)
        return FAIL_NULL(error, "with --slurm, each shard writes its own CSV files: remove -o");
    g_autofree char *sbatch_path = tool_find("sbatch", "slurm-client", error);
    if (!sbatch_path || !output_check(config->results_directory, nullptr, error))
        return nullptr;
    /* The copy records the kernels' hashes, which each shard then verifies. */
    g_autoptr(ExperimentConfig) resolved = config_copy(config);
    g_autoptr(KernelSet) kernels = kernel_set_open(resolved, report_progress, error);
    g_autofree char *directory =
        kernels ? output_create_directory(config->results_directory, error) : nullptr;
    if (!directory || !write_job_files(resolved, directory, error))
        return nullptr;
    char *absolute_path = realpath(directory, nullptr);
    return absolute_path ? absolute_path : FAIL_ERRNO_NULL(error, "cannot resolve %s", directory);
}

/* Submits the script `name`.sh in `directory` with two additional sbatch options, and returns the
 * job's ID. */
static char *submit_job(const char *directory, const char *name, const char *log_name,
                        const char *first_option, const char *second_option, GError **error)
{
    g_autofree char *script_path = g_strdup_printf("%s/%s.sh", directory, name);
    g_autofree char *job_name = TEXT_CONCAT("kdelta-", name);
    char *job_id = TOOL_RUN("slurm-client", error, "SBATCH_WAIT=", "SBATCH_ARRAY_INX=", "sbatch",
                            "--parsable", "--export=ALL", "--job-name", job_name, "--chdir",
                            directory, "--output", log_name, "--open-mode=append", "--nodes=1",
                            "--requeue", first_option, second_option, script_path);
    if (job_id)
        job_id[strcspn(job_id, ";\n")] = '\0';
    return job_id;
}

bool slurm_submit_experiment(const ExperimentConfig *config, ProgressCallback *report_progress,
                             SlurmResult *result, GError **error)
{
    const char *directory = result->directory =
        create_job_directory(config, report_progress, error);
    if (!directory)
        return false;
    g_autofree char *array_option = g_strdup_printf("--array=1-%d", config->shard.count);
    g_autofree char *job_id = submit_job(directory, "shard", SHARDS_DIRECTORY_PREFIX "%a.log",
                                         array_option, "--exclusive", error);
    if (!job_id)
        return false;
    bool has_gate = config->comparison_options.fail_above >= 0;
    report_progress("submitted %d shards as Slurm job %s; the report will be %s/report.txt%s",
                    config->shard.count, job_id, directory,
                    has_gate ? ". Waiting for the gate" : "");

    g_autofree char *dependency = TEXT_CONCAT("--dependency=afterany:", job_id);
    g_autofree char *report_job_id = submit_job(directory, "report", "report.log", dependency,
                                                has_gate ? "--wait" : "--ntasks=1", error);
    if (!has_gate)
        return report_job_id || workflow_mark_measurement_error(error);
    /* `sbatch --wait` also fails if the gate does, so the status file decides. */
    g_autofree char *status = file_read_value("%s/status", directory);
    if (!status) {
        if (report_job_id)
            error_set(error, "the report job did not write %s/status", directory);
        return workflow_mark_measurement_error(error);
    }
    g_clear_error(error);
    char *text = file_read_value("%s/report.txt", directory);
    result->report_text = text ? text : g_strdup("");
    result->report_job_status = (int)strtol(status, nullptr, 10);
    return true;
}
