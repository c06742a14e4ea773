/* SCOREP_User.inc - Tarry's form of Score-P's annotations for Fortran, fixed or free form, through the
   preprocessor's #include. They are empty unless SCOREP_USER_ENABLE is defined, as `skin -user` does. */
#ifndef TARRY_SCOREP_USER_INC
#define TARRY_SCOREP_USER_INC
#define SCOREP_USER_REGION_TYPE_COMMON 0
#define SCOREP_USER_REGION_TYPE_FUNCTION 1
#define SCOREP_USER_REGION_TYPE_LOOP 2
#define SCOREP_USER_REGION_TYPE_DYNAMIC 4
#define SCOREP_USER_REGION_TYPE_PHASE 8
#ifdef SCOREP_USER_ENABLE
#define SCOREP_USER_REGION_DEFINE(h_) integer(8),save::h_=0
#define SCOREP_USER_REGION_INIT(h_,n_,t_) call tarry_define(h_,n_)
#define SCOREP_USER_REGION_ENTER(h_) call tarry_enter(h_)
#define SCOREP_USER_REGION_BEGIN(h_,n_,t_) call tarry_start(h_,n_)
#define SCOREP_USER_REGION_END(h_) call tarry_leave(h_)
#define SCOREP_USER_REGION_BY_NAME_BEGIN(n_,t_) call tarry_begin(n_)
#define SCOREP_USER_REGION_BY_NAME_END(n_) call tarry_end(n_)
#define SCOREP_USER_FUNC_DEFINE() integer(8),save::tarry_h=0
#define SCOREP_USER_FUNC_BEGIN(n_) call tarry_start(tarry_h,n_)
#define SCOREP_USER_FUNC_END() call tarry_leave(tarry_h)
#define SCOREP_RECORDING_OFF() call tarry_pause()
#define SCOREP_RECORDING_ON() call tarry_resume()
#define SCOREP_RECORDING_IS_ON(l_) call tarry_is_recording(l_)
#else
#define SCOREP_USER_REGION_DEFINE(h_)
#define SCOREP_USER_REGION_INIT(h_,n_,t_)
#define SCOREP_USER_REGION_ENTER(h_)
#define SCOREP_USER_REGION_BEGIN(h_,n_,t_)
#define SCOREP_USER_REGION_END(h_)
#define SCOREP_USER_REGION_BY_NAME_BEGIN(n_,t_)
#define SCOREP_USER_REGION_BY_NAME_END(n_)
#define SCOREP_USER_FUNC_DEFINE()
#define SCOREP_USER_FUNC_BEGIN(n_)
#define SCOREP_USER_FUNC_END()
#define SCOREP_RECORDING_OFF()
#define SCOREP_RECORDING_ON()
#define SCOREP_RECORDING_IS_ON(l_) l_=0
#endif
/* Accepted so that programs compile; nothing is recorded. */
#define SCOREP_USER_PARAMETER_DEFINE(h_)
#define SCOREP_USER_PARAMETER_INT64(h_,n_,v_)
#define SCOREP_USER_PARAMETER_UINT64(h_,n_,v_)
#define SCOREP_USER_PARAMETER_STRING(h_,n_,v_)
#define SCOREP_USER_METRIC_LOCAL(m_)
#define SCOREP_USER_METRIC_INIT(m_,n_,u_,t_,c_)
#define SCOREP_USER_METRIC_INT64(m_,v_)
#define SCOREP_USER_METRIC_UINT64(m_,v_)
#define SCOREP_USER_METRIC_DOUBLE(m_,v_)
#endif
