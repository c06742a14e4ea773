#include "epik_user.inc"
#include "scorep/SCOREP_User.inc"
      program annotated
      implicit none
      integer i
      character(len=20) padded
      EPIK_USER_REG(loop, "time loop")
      SCOREP_USER_REGION_DEFINE(h)
      padded = "by name"
      EPIK_USER_START(loop)
      do i = 1, 6
        if (i == 5) then
          SCOREP_RECORDING_OFF()
        end if
        SCOREP_USER_REGION_BEGIN(h, "step", SCOREP_USER_REGION_TYPE_LOOP)
        SCOREP_USER_REGION_BY_NAME_BEGIN(padded, 0)
        SCOREP_USER_REGION_BY_NAME_END("by name")
        SCOREP_USER_REGION_END(h)
        SCOREP_RECORDING_ON()
      end do
      EPIK_USER_END(loop)
      end program
