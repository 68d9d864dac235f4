#include "ssh/keys.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tool.h"

#define KEY_TYPE "ssh-ed25519 "

static SshKeys *create_key_set(void)
{
    return STRUCT_NEW(SshKeys, .private_keys = LIST_NEW(ssh_key_free));
}

void ssh_keys_free(SshKeys *keys)
{
    g_ptr_array_unref(keys->private_keys);
    ssh_key_free(keys->host_key);
    g_free(keys->host_key_file);
    g_free(keys->authorized_key);
    g_free(keys);
}

/* Returns SSH_OK on success. libssh 0.12 deprecates the only function that earlier versions have.
 */
static int generate_ed25519_key(ssh_key *key)
{
#if LIBSSH_VERSION_INT >= SSH_VERSION_INT(0, 12, 0)
    return ssh_pki_generate_key(SSH_KEYTYPE_ED25519, nullptr, key);
#else
    return ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, key);
#endif
}

SshKeys *ssh_keys_generate(const char *directory, GError **error)
{
    g_autoptr(SshKeys) keys = create_key_set();
    keys->host_key_file = PATH_JOIN(directory, "host-key");
    g_autofree char *output =
        TOOL_RUN("dropbear-bin", error, "dropbearkey", "-t", "ed25519", "-f", keys->host_key_file);
    if (!output)
        return nullptr;
    g_autofree char *host_public = text_match_group(KEY_TYPE "(\\S+)", output);

    ssh_key client_key;
    g_autofree char *client_public = nullptr;
    if (!host_public ||
        ssh_pki_import_pubkey_base64(host_public, SSH_KEYTYPE_ED25519, &keys->host_key) != SSH_OK ||
        generate_ed25519_key(&client_key) != SSH_OK)
        return FAIL_NULL(error, "cannot generate SSH keys");
    g_ptr_array_add(keys->private_keys, client_key);
    ssh_pki_export_pubkey_base64(client_key, &client_public);
    keys->authorized_key = TEXT_CONCAT(KEY_TYPE, client_public, "\n");
    return g_steal_pointer(&keys);
}

/* libssh's passphrase callback: records in the bool was_called that the key is encrypted, and
 * declines to prompt. */
static int decline_passphrase_prompt(const char *, char *buffer, size_t, int, int, void *was_called)
{
    *buffer = '\0';
    *(bool *)was_called = true;
    return -1;
}

/* Loads the private key at `path` into `keys`. Skips an encrypted key if ssh-agent is available. */
static bool load_private_key(SshKeys *keys, const char *path, GError **error)
{
    g_autofree char *text = file_read_text(path, FILE_MAX_SETTINGS_MIB, error);
    if (!text)
        return false;
    g_autoptr(GString) normalized = g_string_new(g_strstrip(text));
    g_string_replace(g_string_append_c(normalized, '\n'), "\r", "", 0);
    ssh_key key;
    bool is_encrypted = false;
    if (ssh_pki_import_privkey_base64(normalized->str, nullptr, decline_passphrase_prompt,
                                      &is_encrypted, &key) == SSH_OK) {
        g_ptr_array_add(keys->private_keys, key);
        return true;
    }
    if (!is_encrypted)
        return FAIL(error, "%s is not a private SSH key: specify the file without .pub", path);
    return keys->try_agent ||
           FAIL(error, "%s has a passphrase: start ssh-agent and add the key with ssh-add", path);
}

SshKeys *ssh_keys_load(const char *path, GError **error)
{
    g_autoptr(SshKeys) keys = create_key_set();
    const char *agent = g_getenv("SSH_AUTH_SOCK");
    keys->try_agent = agent && g_file_test(agent, G_FILE_TEST_EXISTS);
    if (path)
        return load_private_key(keys, path, error) ? g_steal_pointer(&keys) : nullptr;

    FOR_EACH_GLOB_MATCH (candidate, g_get_home_dir(), ".ssh/id_{rsa,ed25519,ecdsa}")
        load_private_key(keys, candidate, nullptr);
    if (!keys->private_keys->len && !keys->try_agent)
        return FAIL_NULL(error, "there is no ssh-agent, and ~/.ssh has no key without a "
                                "passphrase: specify the image's key with --key");
    return g_steal_pointer(&keys);
}
