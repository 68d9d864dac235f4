/* The keys for SSH authentication to a guest. */
#pragma once

#include <glib.h>
#include <libssh/libssh.h>

typedef struct {
    GPtrArray *private_keys; /* ssh_key, tried in order */
    bool try_agent;          /* whether to try ssh-agent after private_keys */
    /* Set only for the built-in guest; the host key of a disk image is unknown. */
    ssh_key host_key;
    char *host_key_file;  /* private, in dropbear's format */
    char *authorized_key; /* a line of authorized_keys */
} SshKeys;

/* Generates the host key and client key for the built-in guests of one experiment. The host key is
 * written to `directory`. */
[[nodiscard]] SshKeys *ssh_keys_generate(const char *directory, GError **error);
/* Loads the private key at `path`, or the default keys in ~/.ssh if `path` is nullptr. Also enables
 * ssh-agent if it is running. */
[[nodiscard]] SshKeys *ssh_keys_load(const char *path, GError **error);
void ssh_keys_free(SshKeys *keys);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SshKeys, ssh_keys_free)
