/* epik_user.inc - annotations for Fortran, fixed or free form, through the preprocessor's #include.
   They are empty unless EPIK is defined, as `skin -user` does. Expansions are short, to fit the line. */
#ifndef EPIK_USER_INC
#define EPIK_USER_INC
#ifdef EPIK
#define EPIK_USER_REG(r_,n_) character(*),parameter::r_=n_
#define EPIK_USER_START(r_) call tarry_begin(r_)
#define EPIK_USER_END(r_) call tarry_end(r_)
#define EPIK_FUNC_REG(n_) character(*),parameter::tarry_f=n_
#define EPIK_FUNC_START() call tarry_begin(tarry_f)
#define EPIK_FUNC_END() call tarry_end(tarry_f)
#define EPIK_PAUSE_START() call tarry_pause()
#define EPIK_PAUSE_END() call tarry_resume()
#else
#define EPIK_USER_REG(r_,n_)
#define EPIK_USER_START(r_)
#define EPIK_USER_END(r_)
#define EPIK_FUNC_REG(n_)
#define EPIK_FUNC_START()
#define EPIK_FUNC_END()
#define EPIK_PAUSE_START()
#define EPIK_PAUSE_END()
#endif
#define EPIK_FLUSH_TRACE()
#endif
