/* epik_user.h - annotations for C and C++. They are empty unless EPIK is defined, as `skin -user` does.
 * The caller adds the semicolon. */
#ifndef EPIK_USER_H
#define EPIK_USER_H

#ifdef EPIK
#include "tarry/user.h"

#define EPIK_USER_REG(region, text) \
    static struct {                 \
        void *handle;               \
        const char *name;           \
    } region = {0, text}
#define EPIK_USER_START(region) TARRY_BEGIN((region).handle, (region).name)
#define EPIK_USER_END(region) tarry_leave(&(region).handle)
#define EPIK_FUNC_START()        \
    static void *tarry_function; \
    TARRY_BEGIN(tarry_function, __func__)
#define EPIK_FUNC_END() tarry_leave(&tarry_function)
#define EPIK_TRACER(name) TARRY_SCOPE(name)
#define EPIK_PAUSE_START() tarry_pause()
#define EPIK_PAUSE_END() tarry_resume()

#else

#define EPIK_USER_REG(region, text)
#define EPIK_USER_START(region) ((void)0)
#define EPIK_USER_END(region) ((void)0)
#define EPIK_FUNC_START() ((void)0)
#define EPIK_FUNC_END() ((void)0)
#define EPIK_TRACER(name) ((void)0)
#define EPIK_PAUSE_START() ((void)0)
#define EPIK_PAUSE_END() ((void)0)
#endif

/* Every event is in the experiment as soon as it has happened. */
#define EPIK_FLUSH_TRACE() ((void)0)
#endif
