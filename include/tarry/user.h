/* user.h - what the macros of epik_user.h and scorep/SCOREP_User.h expand to. Use those, not this. */
#ifndef TARRY_USER_H
#define TARRY_USER_H

#ifdef __cplusplus
extern "C" {
#endif

/* Sets a handle that is still null. All functions are thread-safe, and copy their texts. */
void tarry_define(void **handle, const char *name, const char *file, int line);
void tarry_enter(void *const *handle);
void tarry_leave(void *const *handle);
void tarry_begin(const char *name);
void tarry_end(const char *name);
void tarry_pause(void);
void tarry_resume(void);
int tarry_is_recording(void);

#ifdef __cplusplus
}

/* Always inlined, or the guard would itself be recorded as a function. */
#define TARRY_UNRECORDED __attribute__((always_inline, no_instrument_function))

class tarry_scope
{
  public:
    TARRY_UNRECORDED tarry_scope(void **handle, const char *name, const char *file, int line) : handle_(handle)
    {
        tarry_define(handle, name, file, line);
        tarry_enter(handle);
    }
    TARRY_UNRECORDED ~tarry_scope()
    {
        tarry_leave(handle_);
    }

  private:
    tarry_scope(const tarry_scope &);
    void **handle_;
};

#define TARRY_JOIN_NOW(a, b) a##b
#define TARRY_JOIN(a, b) TARRY_JOIN_NOW(a, b)
#define TARRY_SCOPE(name)                             \
    static void *TARRY_JOIN(tarry_handle_, __LINE__); \
    tarry_scope TARRY_JOIN(tarry_scope_, __LINE__)(&TARRY_JOIN(tarry_handle_, __LINE__), name, __FILE__, __LINE__)
#endif

#define TARRY_BEGIN(handle, name) (tarry_define(&(handle), name, __FILE__, __LINE__), tarry_enter(&(handle)))
#endif
