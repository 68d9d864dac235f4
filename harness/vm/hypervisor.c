#include "vm/hypervisor.h"

#include "arch/architecture.h"
#include "base/cache.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "base/tool.h"
#include "base/xml.h"
#include "vm/cpu_model.h"
#include "vm/plugin.h"

#include <libvirt/virterror.h>
#include <pwd.h>
#include <unistd.h>

#define QEMU_PROGRAM (native_architecture->qemu.program)
#define QEMU_PACKAGE (native_architecture->qemu.package)
#define RHEL_QEMU "/usr/libexec/qemu-kvm"

/* The qemu.conf of the embedded driver. That driver is experimental, so no default is relied on. */
static const char driver_config[] = "stdio_handler = \"file\"\n"
                                    "security_driver = \"none\"\n"
                                    "dynamic_ownership = 0\n"
                                    "remember_owner = 0\n"
                                    "namespaces = []\n"
                                    "cgroup_controllers = []\n"
                                    "set_process_name = 1\n"
                                    "max_core = 0\n";
static const char root_user_config[] = "user = \"+0\"\ngroup = \"+0\"\n";

bool hypervisor_set_error(GError **error, const char *action)
{
    return FAIL_HOST(error, "libvirt cannot %s: %s", action, virGetLastErrorMessage());
}

static void ignore_error(void *, virErrorPtr)
{
}

/* Stops libvirt from printing errors and warnings to stderr. Must precede all other libvirt
 * calls. */
static void silence_libvirt(void)
{
    g_setenv("LIBVIRT_LOG_OUTPUTS", "4:file:/dev/null", FALSE);
    virSetErrorFunc(nullptr, ignore_error);
}

static char *find_qemu(GError **error)
{
    char *path = tool_find(QEMU_PROGRAM, QEMU_PACKAGE, nullptr);
    path = path ? path : g_find_program_in_path(RHEL_QEMU);
    return path ? path
                : FAIL_NULL(error,
                            "cannot find the program %s or " RHEL_QEMU
                            "\n  Install the package %s (qemu-kvm on RHEL).",
                            QEMU_PROGRAM, QEMU_PACKAGE);
}

/* Runs `qemu` with `option` and `value`, which may be nullptr, and writes its output to the file
 * `name` in `directory`. */
static bool save_qemu_output(const char *directory, const char *qemu, const char *name,
                             const char *option, const char *value, GError **error)
{
    g_autofree char *text = TOOL_RUN(QEMU_PACKAGE, error, qemu, option, value);
    return text && file_write_text(directory, name, text, 0600, error);
}

/* Fails unless `qemu` supports the architecture's machine type. */
static bool check_machine_type(const char *qemu, GError **error)
{
    g_autofree char *machines = TOOL_RUN(QEMU_PACKAGE, error, qemu, "-machine", "help");
    g_autofree char *line_start = g_strdup_printf("\n%s ", native_architecture->qemu.machine_type);
    return machines &&
           (strstr(machines, line_start) ||
            FAIL(error, "%s lacks the machine type \"%s\" (%s)\n  Put a %s that has it on PATH.",
                 qemu, native_architecture->qemu.machine_type,
                 native_architecture->qemu.chipset_name, QEMU_PROGRAM));
}

/* A CacheFill that stores the help texts of `qemu`, and a wrapper script that starts it with a
 * parent-death signal. The script checks its parent afterwards, since the supervisor may have died
 * before setpriv ran. */
static bool fill_emulator_entry(const char *directory, const void *qemu, GError **error)
{
    g_autofree char *setpriv = tool_find("setpriv", "util-linux", error);
    if (!setpriv || !check_machine_type(qemu, error))
        return false;
    g_autofree char *quoted_setpriv = g_shell_quote(setpriv);
    g_autofree char *quoted_qemu = g_shell_quote(qemu);
    g_autofree char *script = g_strdup_printf(
        "#!/bin/sh\nexec %s --pdeathsig KILL /bin/sh -c "
        "'[ \"${KDELTA_SUPERVISOR:-$PPID}\" = \"$PPID\" ] && exec \"$0\" \"$@\"' %s \"$@\"\n",
        quoted_setpriv, quoted_qemu);
    return file_write_text(directory, QEMU_PROGRAM, script, 0700, error) &&
           save_qemu_output(directory, qemu, "firmware-directories", "-L", "help", error) &&
           save_qemu_output(directory, qemu, "version", "-version", nullptr, error) &&
           save_qemu_output(directory, qemu, "cpu-models", "-cpu", "help", error);
}

/* Returns the cache entry of the installed QEMU. libvirt sees only the wrapper script, so an
 * upgraded QEMU needs a new entry, without cached capabilities. */
static char *get_emulator_entry(GError **error)
{
    g_autofree char *qemu = find_qemu(error);
    g_autofree char *fingerprint = qemu ? file_get_fingerprint(qemu, error) : nullptr;
    g_autofree char *key = fingerprint ? TEXT_CONCAT(qemu, " ", fingerprint) : nullptr;
    return key ? cache_get_entry("emulators", key, fill_emulator_entry, qemu, error) : nullptr;
}

/* Whether the file `name` is in a firmware directory of the QEMU of the cache `entry`. */
static bool has_firmware(const char *entry, const char *name)
{
    g_autofree char *text = file_read_value("%s/firmware-directories", entry);
    FOR_EACH_WORD (directory, text, "\n") {
        g_autofree char *path = PATH_JOIN(directory, name);
        if (access(path, R_OK) == 0)
            return true;
    }
    return false;
}

/* Returns X of the text "QEMU emulator version X ...". */
static char *parse_version(const char *text)
{
    char *version = text_match_group("\\A\\s*(?:\\S+\\s+){3}(\\S+)", text);
    return version ? version : g_strdup("unknown");
}

char *hypervisor_query_qemu_version(GError **error)
{
    g_autofree char *qemu = find_qemu(error);
    g_autofree char *text = qemu && check_machine_type(qemu, error)
                                ? TOOL_RUN(QEMU_PACKAGE, error, qemu, "-version")
                                : nullptr;
    return text ? parse_version(text) : nullptr;
}

char *hypervisor_get_libvirt_version(void)
{
    unsigned long version = 0;
    silence_libvirt();
    virGetVersion(&version, nullptr, nullptr);
    return g_strdup_printf("%lu.%lu.%lu", version / 1000000, version / 1000 % 1000, version % 1000);
}

int hypervisor_probe_plugin_api(GError **error)
{
    g_autofree char *qemu = find_qemu(error);
    return qemu ? plugin_probe_api_version(qemu, error) : -1;
}

bool hypervisor_check_cpu_model(const char *model, GError **error)
{
    g_autofree char *entry = get_emulator_entry(error);
    if (!entry)
        return false;
    g_autofree char *help = file_read_value("%s/cpu-models", entry);
    return cpu_model_check(model, help ? help : "", error);
}

/* Links the driver's capability cache below `root` to the cache `entry`, since probing takes
 * seconds. libvirt probes again if it cannot parse the cached file. */
static bool share_capabilities(const char *root, const char *entry, GError **error)
{
    g_autofree char *cache = PATH_JOIN(root, "cache", "qemu");
    g_autofree char *link_path = PATH_JOIN(cache, "capabilities");
    g_autofree char *shared = PATH_JOIN(entry, "capabilities");
    return file_create_directory(cache, 0700, error) &&
           file_create_directory(shared, 0700, error) &&
           (symlink(shared, link_path) == 0 ||
            FAIL_ERRNO(error, "cannot create the symbolic link %s", link_path));
}

static void *run_event_loop(void *)
{
    while (virEventRunDefaultImpl() == 0)
        continue;
    return nullptr;
}

/* Starts libvirt's event loop in a new thread, and connects to `uri`. */
static virConnectPtr open_connection(const char *uri)
{
    virEventRegisterDefaultImpl();
    g_thread_unref(g_thread_new("libvirt", run_event_loop, nullptr));
    return virConnectOpen(uri);
}

/* Configures and starts the embedded driver in the directory `root`. */
static virConnectPtr start_embedded_driver(const char *root, GError **error)
{
    bool is_root = geteuid() == 0;
    if (is_root && !getpwnam("libvirt-qemu") && !getpwnam("qemu"))
        return FAIL_NULL(
            error,
            "as root, libvirt requires the user libvirt-qemu or qemu\n  Run `adduser --system "
            "--group --no-create-home libvirt-qemu`, or run as an ordinary user.");
    g_autofree char *etc = PATH_JOIN(root, "etc");
    g_autofree char *text = TEXT_CONCAT(driver_config, is_root ? root_user_config : "");
    if (!file_create_directory(etc, 0700, error) ||
        !file_write_text(etc, "qemu.conf", text, 0600, error))
        return nullptr;

    g_autofree char *escaped = g_uri_escape_string(root, "/", FALSE);
    g_autofree char *uri = TEXT_CONCAT("qemu:///embed?root=", escaped);
    virConnectPtr connection = open_connection(uri);
    if (!connection) {
        hypervisor_set_error(error, "start its QEMU driver");
        if (virGetLastErrorCode() == VIR_ERR_NO_CONNECT)
            error_add_line(error, "Install the package libvirt-daemon-driver-qemu.");
    }
    return connection;
}

bool hypervisor_check_driver(GError **error)
{
    g_autofree char *root = g_dir_make_tmp("kdelta-XXXXXX", error);
    if (!root)
        return false;
    supervisor_ensure_runtime_directory(root);
    silence_libvirt();
    virConnectPtr connection = start_embedded_driver(root, error);
    if (connection)
        virConnectClose(connection);
    file_remove_tree(root);
    return connection;
}

/* Returns the names of the daemon's security drivers that would confine QEMU or relabel files. */
static char **find_security_models(virConnectPtr connection)
{
    g_autofree char *capabilities = virConnectGetCapabilities(connection);
    g_autoptr(GStrvBuilder) models = g_strv_builder_new();
    static const char *const known_models[] = {"dac", "apparmor", "selinux"};
    FOR_EACH_ELEMENT (model, known_models) {
        g_autofree char *xpath = g_strdup_printf("/capabilities/host/secmodel[model='%s']", model);
        if (xml_matches_xpath(capabilities, xpath))
            g_strv_builder_add(models, model);
    }
    return g_strv_builder_end(models);
}

static Hypervisor instance;
static GThread *connect_thread;

/* The function of connect_thread for the daemon at `uri`. Returns a GError, or nullptr. */
static void *connect_to_daemon(void *uri)
{
    GError *error = nullptr;
    instance.connection = open_connection(uri);
    if (instance.connection)
        instance.security_models = find_security_models(instance.connection);
    else
        hypervisor_set_error(&error, "connect");
    error_add_line(&error, "Start libvirtd and join the group libvirt, or omit --connect.");
    return error;
}

/* The same for the embedded driver. */
static void *connect_to_embedded_driver(void *)
{
    GError *error = nullptr;
    instance.connection = start_embedded_driver(instance.supervisor->temp_directory, &error);
    /* This loads QEMU's capabilities and the CPU models, which the first boot would wait for. */
    if (instance.connection)
        free(virConnectGetDomainCapabilities(instance.connection, instance.emulator,
                                             native_architecture->name,
                                             native_architecture->qemu.machine_type, "qemu", 0));
    return error;
}

bool hypervisor_connect_async(const Supervisor *supervisor, const char *uri, GError **error)
{
    if (instance.connection)
        return true;
    g_autofree char *entry = get_emulator_entry(error);
    if (!entry)
        return false;
    g_autofree char *version_text = file_read_value("%s/version", entry);
    instance = (Hypervisor){
        .supervisor = supervisor,
        .is_embedded = !uri,
        .has_minimal_firmware = has_firmware(entry, native_architecture->qemu.minimal_firmware),
        .emulator = uri ? find_qemu(error) : PATH_JOIN(entry, QEMU_PROGRAM),
        .qemu_version = parse_version(version_text),
        .libvirt_version = hypervisor_get_libvirt_version(),
    };
    if (!instance.emulator ||
        (!uri && !share_capabilities(supervisor->temp_directory, entry, error)))
        return false;
    silence_libvirt();
    connect_thread =
        g_thread_new("connect", uri ? connect_to_daemon : connect_to_embedded_driver, (void *)uri);
    return true;
}

const Hypervisor *hypervisor_connect_finish(GError **error)
{
    GError *connect_error =
        connect_thread ? g_thread_join(g_steal_pointer(&connect_thread)) : nullptr;
    if (connect_error)
        g_propagate_error(error, connect_error);
    return connect_error ? nullptr : &instance;
}
