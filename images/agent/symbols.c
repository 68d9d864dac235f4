#include "agent/symbols.h"

#include "agent/io.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t address;
    const char *name;
} Symbol;

static Symbol *symbols;
static uint32_t symbol_count;

/* Orders by address, then by name, so that every build resolves an address with several names to
 * the same one: the last by name. */
static int compare_symbols(const void *left, const void *right)
{
    const Symbol *a = left;
    const Symbol *b = right;
    return a->address != b->address ? (a->address > b->address ? 1 : -1) : strcmp(a->name, b->name);
}

/* Returns the name in a line of /proc/kallsyms if that is a function's, and otherwise nullptr. */
static char *get_function_name(char *line)
{
    char *type = strchr(line, ' ');
    return type && strlen(type) > 3 && strchr("tTwW", type[1]) &&
                   strncmp(type + 3, "__pfx_", 6) != 0
               ? type + 3
               : nullptr;
}

/* The kernel decides whether to show the addresses when the file is opened. */
static FILE *open_kallsyms(void)
{
    static const char restriction_path[] = "/proc/sys/kernel/kptr_restrict";
    char *restriction = io_read_file(restriction_path, nullptr);
    io_write_kernel_file(restriction_path, "1");
    FILE *file = fopen("/proc/kallsyms", "re");
    if (restriction)
        io_write_kernel_file(restriction_path, restriction);
    free(restriction);
    return file;
}

/* Adds the symbol in a line such as "ffffffff81000000 T name.cold\t[module]\n" if it is a function.
 * Modifies `line`. */
static void add_kallsyms_line(char *line)
{
    static uint32_t capacity;
    uint64_t address = strtoull(line, nullptr, 16);
    char *name = get_function_name(line);
    if (!address || !name)
        return;
    char *module = name + strcspn(name, "\t\n");
    memmove(name + 1 + strcspn(name + 1, ".\t\n"), module, strlen(module) + 1);
    *strchrnul(name, '\n') = '\0';
    if (strchr(name, '\t'))
        *strchr(name, '\t') = ' ';
    if (symbol_count == capacity) {
        capacity = 2 * capacity + 4096;
        symbols = reallocarray(symbols, capacity, sizeof *symbols);
    }
    if (!symbols)
        abort();
    symbols[symbol_count++] = (Symbol){address, strdup(name)};
}

bool symbols_load(void)
{
    if (symbol_count)
        return true;
    FILE *file = open_kallsyms();
    if (!file)
        return false;
    for (char line[1024]; fgets(line, sizeof line, file);)
        add_kallsyms_line(line);
    fclose(file);
    if (symbol_count)
        qsort(symbols, symbol_count, sizeof *symbols, compare_symbols);
    return symbol_count;
}

uint32_t symbols_find_by_address(uint64_t address)
{
    uint32_t low = 0;
    for (uint32_t high = symbol_count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (symbols[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    /* Code without a symbol, such as a trampoline, must not be attributed to the preceding
     * function. */
    enum { MAX_FUNCTION_SIZE = 1 << 17 };
    return low && address - symbols[low - 1].address < MAX_FUNCTION_SIZE ? SYMBOL_FIRST + low - 1
                                                                         : SYMBOL_UNKNOWN;
}

const char *symbols_get_name(uint32_t symbol)
{
    return symbol == SYMBOL_UNKNOWN ? "[unknown]"
           : symbol == SYMBOL_USER  ? "[user code]"
                                    : symbols[symbol - SYMBOL_FIRST].name;
}

/* Whether `name`, up to a suffix such as ".isra.0", is a word of `list`, in which a space precedes
 * and follows each word. */
static bool is_listed(const char *list, const char *name)
{
    size_t length = strcspn(name, ".\t\n");
    for (const char *word = list; (word = strchr(word + 1, *name));)
        if (word[-1] == ' ' && strncmp(word, name, length) == 0 && word[length] == ' ')
            return true;
    return false;
}

void symbols_list_functions(const Message *request, Message *reply)
{
    const char *names = message_get_string(request, "names");
    const char *last = message_get_string(request, "last");
    char *text = nullptr;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    FILE *file = open_kallsyms();
    uint64_t matched_address = 0;
    for (char line[1024]; file && fgets(line, sizeof line, file);) {
        const char *name = get_function_name(line);
        if (!name)
            continue;
        bool matches = !names || is_listed(names, name);
        if ((matches || matched_address) && ftell(stream) < MESSAGE_MAX_SIZE - MESSAGE_MAX_OUTPUT)
            fputs(line, stream);
        if (matches || matched_address) {
            uint64_t address = strtoull(line, nullptr, 16);
            matched_address = matches || address == matched_address ? address : 0;
        }
        if (last && is_listed(last, name))
            break;
    }
    if (file)
        fclose(file);
    fclose(stream);
    message_add_string(reply, "functions", text);
    free(text);
}
