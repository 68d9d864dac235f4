/* The init of the built-in guest, whose only service is dropbear on a serial port. */
#pragma once

/* Starts dropbear, and relays bytes between it and the device that matches `port_glob`. */
[[noreturn]] void init_run_builtin_guest(const char *port_glob);
