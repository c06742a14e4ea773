/* mock_cupti.h - stands in for CUDA's driver and for CUPTI, apart from the iterator over a buffer's records, which is
 * the real library's. */
#ifndef MOCK_CUPTI_H
#define MOCK_CUPTI_H
#include <cupti.h>

void mock_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *data);
uint64_t mock_now(void);                        /* by the clock that the adapter has registered */
void mock_add(const void *record, size_t size); /* if its kind is enabled */
void mock_deliver(void);                        /* on a thread of CUPTI's own */
void mock_drop_records(void);
#endif
