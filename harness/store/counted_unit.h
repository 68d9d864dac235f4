/* Units of figures that a program derives from the guest's clock under --accel count. */
#pragma once

/* That clock advances 1 ns per instruction. Returns `unit` with each unit of time replaced by the
 * equal number of instructions, so that values stay as they are. To be freed with g_free(). */
char *counted_unit_convert(const char *unit);
