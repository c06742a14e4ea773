/* SCOREP_User.h - Tarry's form of Score-P's annotations for C and C++. They are empty unless SCOREP_USER_ENABLE is
 * defined, as `skin -user` does. The macros bring their own semicolon. */
#ifndef TARRY_SCOREP_USER_H
#define TARRY_SCOREP_USER_H

/* All types give the same kind of region. */
#define SCOREP_USER_REGION_TYPE_COMMON 0
#define SCOREP_USER_REGION_TYPE_FUNCTION 1
#define SCOREP_USER_REGION_TYPE_LOOP 2
#define SCOREP_USER_REGION_TYPE_DYNAMIC 4
#define SCOREP_USER_REGION_TYPE_PHASE 8

typedef void *SCOREP_User_RegionHandle;
#define SCOREP_USER_INVALID_REGION 0

#ifdef SCOREP_USER_ENABLE
#include "../tarry/user.h"

#define SCOREP_USER_REGION_DEFINE(handle) static SCOREP_User_RegionHandle handle;
#define SCOREP_USER_GLOBAL_REGION_DEFINE(handle) SCOREP_User_RegionHandle handle = 0;
#define SCOREP_USER_GLOBAL_REGION_EXTERNAL(handle) extern SCOREP_User_RegionHandle handle;
#define SCOREP_USER_REGION_INIT(handle, name, type) tarry_define(&(handle), name, __FILE__, __LINE__);
#define SCOREP_USER_REGION_ENTER(handle) tarry_enter(&(handle));
#define SCOREP_USER_REGION_BEGIN(handle, name, type) TARRY_BEGIN(handle, name);
#define SCOREP_USER_REGION_END(handle) tarry_leave(&(handle));
#define SCOREP_USER_REGION_BY_NAME_BEGIN(name, type) tarry_begin(name);
#define SCOREP_USER_REGION_BY_NAME_END(name) tarry_end(name);
#define SCOREP_USER_FUNC_BEGIN() \
    static void *tarry_function; \
    TARRY_BEGIN(tarry_function, __func__);
#define SCOREP_USER_FUNC_END() tarry_leave(&tarry_function);
#define SCOREP_USER_REGION(name, type) TARRY_SCOPE(name);
#define SCOREP_RECORDING_OFF() tarry_pause();
#define SCOREP_RECORDING_ON() tarry_resume();
#define SCOREP_RECORDING_IS_ON() tarry_is_recording()

#else

#define SCOREP_USER_REGION_DEFINE(handle)
#define SCOREP_USER_GLOBAL_REGION_DEFINE(handle)
#define SCOREP_USER_GLOBAL_REGION_EXTERNAL(handle)
#define SCOREP_USER_REGION_INIT(handle, name, type)
#define SCOREP_USER_REGION_ENTER(handle)
#define SCOREP_USER_REGION_BEGIN(handle, name, type)
#define SCOREP_USER_REGION_END(handle)
#define SCOREP_USER_REGION_BY_NAME_BEGIN(name, type)
#define SCOREP_USER_REGION_BY_NAME_END(name)
#define SCOREP_USER_FUNC_BEGIN()
#define SCOREP_USER_FUNC_END()
#define SCOREP_USER_REGION(name, type)
#define SCOREP_RECORDING_OFF()
#define SCOREP_RECORDING_ON()
#define SCOREP_RECORDING_IS_ON() 0
#endif

/* Accepted so that programs compile; nothing is recorded. */
#define SCOREP_USER_PARAMETER_INT64(name, value)
#define SCOREP_USER_PARAMETER_UINT64(name, value)
#define SCOREP_USER_PARAMETER_STRING(name, value)
#define SCOREP_USER_METRIC_LOCAL(metric)
#define SCOREP_USER_METRIC_GLOBAL(metric)
#define SCOREP_USER_METRIC_EXTERNAL(metric)
#define SCOREP_USER_METRIC_INIT(metric, name, unit, type, context)
#define SCOREP_USER_METRIC_INT64(metric, value)
#define SCOREP_USER_METRIC_UINT64(metric, value)
#define SCOREP_USER_METRIC_DOUBLE(metric, value)
#endif
