#include "guest/tracing.h"

#include "arch/architecture.h"
#include "base/list.h"
#include "vm/plugin.h"

/* A function's first basic block starts within this many bytes: a caller may skip its endbr64. */
enum { ENTRY_SIZE = 5 };

/* All of these are linked before this function of fs/open.c, so the rest of kallsyms, which is slow
 * to read, is not needed. */
#define LAST_FUNCTION " filp_close "

static const struct {
    const char *name;
    CodeAction action;
    const char *alternative; /* for a kernel without `name`; may be nullptr */
} function_rules[] = {
    /* Periodic work, and the loops of the threads that wait for work. */
    {"timer_interrupt", CODE_ACTION_EXCLUDE},
    {"hrtimer_interrupt", CODE_ACTION_EXCLUDE},
    {"run_timer_softirq", CODE_ACTION_EXCLUDE},
    {"tick_nohz_irq_exit", CODE_ACTION_EXCLUDE},
    {"do_idle", CODE_ACTION_EXCLUDE},
    {"rcu_gp_kthread", CODE_ACTION_EXCLUDE},
    {"kcompactd", CODE_ACTION_EXCLUDE},
    {"khugepaged", CODE_ACTION_EXCLUDE},
    {"worker_thread", CODE_ACTION_EXCLUDE},
    {"smpboot_thread_fn", CODE_ACTION_EXCLUDE},
    /* Devices' interrupt handlers, and softirqs, which include RCU callbacks. */
    {"handle_irq_event", CODE_ACTION_INCLUDE},
    {"irq_exit_rcu", CODE_ACTION_INCLUDE, "irq_exit"},
    {"run_ksoftirqd", CODE_ACTION_INCLUDE},
    {"rcu_cpu_kthread", CODE_ACTION_INCLUDE}, /* with PREEMPT_RT or rcutree.use_softirq=0 */
    {"__queue_work", CODE_ACTION_QUEUE_WORK},
    {"process_one_work", CODE_ACTION_RUN_WORK, "process_scheduled_works"},
};

static void add_rule(PluginSettings *settings, const KernelFunction *function, CodeAction action)
{
    bool is_for_entry = action != CODE_ACTION_EXCLUDE && action != CODE_ACTION_INCLUDE;
    guint64 end = is_for_entry ? MIN(function->start + ENTRY_SIZE, function->end) : function->end;
    if (settings->rule_count < PLUGIN_MAX_RULES)
        settings->rules[settings->rule_count++] = (CodeRule){function->start, end, action};
}

/* Adds a rule for each copy of the function `name`. Returns whether there is one. */
static bool add_function_rules(PluginSettings *settings, const GArray *functions, const char *name,
                               CodeAction action)
{
    guint previous_count = settings->rule_count;
    for (guint i = 0; i < functions->len; i++) {
        const KernelFunction *function = &g_array_index(functions, KernelFunction, i);
        const char *suffix = g_str_has_prefix(function->name, name) && !function->module
                                 ? function->name + strlen(name)
                                 : "?";
        /* The other suffixes mark a specialized copy, but these a part of the function. */
        if (!*suffix || (*suffix == '.' && !strstr(suffix, ".cold") && !strstr(suffix, ".part")))
            add_rule(settings, function, action);
    }
    return settings->rule_count > previous_count;
}

void tracing_add_rules(PluginSettings *settings, const GArray *functions)
{
    FOR_EACH_ELEMENT (rule, function_rules)
        if (!add_function_rules(settings, functions, rule.name, rule.action) && rule.alternative)
            add_function_rules(settings, functions, rule.alternative, rule.action);
    /* Many system calls only jump to another function. */
    for (guint i = 0; settings->records_stacks && i < functions->len; i++) {
        const KernelFunction *function = &g_array_index(functions, KernelFunction, i);
        if (g_str_has_prefix(function->name, native_architecture->syscall_prefix) &&
            !strchr(function->name, '.'))
            add_rule(settings, function, CODE_ACTION_ADD_FRAME);
    }
}

static GArray *list_functions(Guest *guest, bool lists_all, GError **error)
{
    g_auto(Message) request = {};
    g_auto(Message) reply = {};
    g_autoptr(GString) names = g_string_new(" ");
    FOR_EACH_ELEMENT (rule, function_rules)
        g_string_append_printf(names, "%s %s ", rule.name,
                               rule.alternative ? rule.alternative : "");
    if (!lists_all) {
        message_add_string(&request, "names", names->str);
        message_add_string(&request, "last", LAST_FUNCTION);
    }
    return guest_call_agent(guest, "list_functions", &request, &reply, error)
               ? kernel_functions_parse(message_get_string(&reply, "functions"))
               : nullptr;
}

GArray *tracing_start(Guest *guest, PluginSettings *settings, GError **error)
{
    g_autoptr(GArray) functions = list_functions(guest, settings->records_stacks, error);
    if (!functions)
        return nullptr;
    tracing_add_rules(settings, functions);
    g_auto(Message) request = {};
    g_auto(Message) reply = {};
    return plugin_write_settings(vm_get_plugin_prefix(guest_get_vm(guest)), settings, error) &&
                   guest_call_agent(guest, "instrument", &request, &reply, error)
               ? g_steal_pointer(&functions)
               : nullptr;
}
