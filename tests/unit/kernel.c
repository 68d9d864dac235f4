#include "unit.h"

#include "base/file.h"
#include "base/tool.h"
#include "fuzz/minimal_kernel.h"
#include "kernel/config.h"
#include "kernel/kernel.h"

#include <asm/bootparam.h>

/* Returns a minimal bzImage whose vmlinux is compressed with the shell command `compressor`. */
static GByteArray *create_bzimage(const char *compressor)
{
    MinimalVmlinux vmlinux = minimal_kernel_create_vmlinux();
    ck_assert(file_replace("plain", &vmlinux, sizeof vmlinux, 0600, nullptr));
    g_autofree char *command = g_strconcat(compressor, " <plain >packed", nullptr);
    g_autofree char *output = TOOL_RUN("dash", nullptr, "sh", "-c", command);
    ck_assert_ptr_nonnull(output);
    g_autoptr(GBytes) packed = file_map("packed", nullptr);
    return minimal_kernel_create_bzimage(g_bytes_get_data(packed, nullptr),
                                         (guint)g_bytes_get_size(packed));
}

static const char *const compressors[] = {
    "gzip -n -9",
    "bzip2 -9",
    "lzma -9",
    "xz --check=crc32 --x86 --lzma2=dict=32MiB",
    "lzop -9",
    "lz4 -q -l -9",
    "zstd -q -22 --ultra",
};

START_TEST(every_compression_format_is_unpacked)
{
    g_autoptr(GByteArray) image = create_bzimage(compressors[_i]);
    ck_assert(file_replace("bzImage", image->data, image->len, 0600, nullptr));
    g_autoptr(GError) error = nullptr;
    g_autoptr(Kernel) kernel = kernel_open("bzImage", nullptr, &error);
    ASSERT_OK(kernel, error);
    ck_assert_str_eq(kernel->release, "9.9.9-test");
    ck_assert_str_eq(json_get_text(kernel->metadata, "compiler"),
                     "gcc (Debian 12) 12.2.0, GNU ld 2.40");
    ck_assert(kernel_has_built_in(kernel, "KASAN") && !kernel_has_built_in(kernel, "E1000"));
    ck_assert(kernel->boot_image_path && !kernel->vmlinux);
}
END_TEST

/* Asserts that kernel_open() rejects `data` with a message that contains expected_message. */
static void assert_kernel_rejected(const void *data, size_t size, const char *expected_message)
{
    ck_assert(file_replace("kernel", data, (gssize)size, 0600, nullptr));
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(kernel_open("kernel", nullptr, &error), error, expected_message);
}

START_TEST(invalid_image_error_names_file_type)
{
    assert_kernel_rejected("", 0, "not a kernel");
    assert_kernel_rejected("hello\n", 6, "not a kernel");
    char arm[64] = {[0x38] = 'A', 'R', 'M', 0x64};
    assert_kernel_rejected(arm, sizeof arm, "another architecture (arm64)");

    MinimalVmlinux vmlinux = minimal_kernel_create_vmlinux();
    assert_kernel_rejected(&vmlinux, sizeof vmlinux, "CONFIG_PVH");
    assert_kernel_rejected(&vmlinux, sizeof vmlinux - 1, "truncated");
    vmlinux.segment.p_vaddr = 0x400000;
    assert_kernel_rejected(&vmlinux, sizeof vmlinux, "a program, not a kernel");
    vmlinux.header.e_machine = EM_RISCV;
    assert_kernel_rejected(&vmlinux, sizeof vmlinux, "another architecture (RISC-V)");

    g_autoptr(GByteArray) image = create_bzimage("gzip");
    assert_kernel_rejected(image->data, image->len - 1, "truncated");
    image->data[offsetof(struct boot_params, hdr.xloadflags)] = 0;
    assert_kernel_rejected(image->data, image->len, "32-bit x86");
}
END_TEST

static const char config_text[] = "# CONFIG_HZ=1 is a comment\r\n"
                                  "CONFIG_HZ_100=y\r\n"
                                  "CONFIG_HZ=100\r\n"
                                  "CONFIG_CMDLINE=\"CONFIG_KASAN=y\"\n"
                                  "CONFIG_CC_VERSION_TEXT=gcc (Debian 12) 12.2.0\n"
                                  "# CONFIG_SWAP is not set\n"
                                  "CONFIG_E1000=m\n"
                                  "CONFIG_HZ=250";

static const struct {
    const char *name, *expected_value;
    bool is_enabled;
} config_options[] = {
    {"CONFIG_HZ", "250"},
    {"CONFIG_HZ_100", "y", true},
    {"CONFIG_E1000", "m", true},
    {"CONFIG_SWAP", "n"},
    {"CONFIG_CMDLINE", "\"CONFIG_KASAN=y\""},
    {"CONFIG_CC_VERSION_TEXT", "gcc (Debian 12) 12.2.0"},
    {"CONFIG_KASAN", nullptr},
    {"CONFIG_H", nullptr},
};

START_TEST(config_lookup_agrees_with_parser)
{
    const char *name = config_options[_i].name;
    g_autofree char *value = kernel_config_get_value(config_text, name);
    ck_assert_pstr_eq(value, config_options[_i].expected_value);
    ck_assert(kernel_config_is_enabled(config_text, name) == config_options[_i].is_enabled);
    g_autoptr(json_t) options = kernel_config_parse(config_text);
    ck_assert_pstr_eq(json_get_text(options, name), value);
    ck_assert(!kernel_config_get_value(nullptr, name) && !kernel_config_parse(nullptr));
}
END_TEST

const TestEntry kernel_tests[] = {
    TEST_EACH(config_lookup_agrees_with_parser, config_options),
    TEST_EACH(every_compression_format_is_unpacked, compressors),
    TEST(invalid_image_error_names_file_type),
    {0},
};
