/* addresses.h - a counter and a small number for any address, shared by all threads. It is a lock-free hash table
 * that only grows: a series of ever larger tables, of which an address lies in the first that had room near its
 * hash. */
#ifndef OPARI_ADDRESSES_H
#define OPARI_ADDRESSES_H
#include <stdatomic.h>
#include <stdint.h>

/* Adds the address, which is not 0, with a counter of 0 if it is new. NULL if memory runs out. */
_Atomic uint32_t *address_counter(uintptr_t address, uint32_t *number);
_Atomic uint32_t *address_find(uintptr_t address); /* adds nothing; NULL if it is new */
uintptr_t address_of_number(uint32_t number);
#endif
