! The work of planted.f90, in a file of its own so that it is not inlined.
module chemistry
    use iso_c_binding
    implicit none
    interface
        subroutine usleep(microseconds) bind(c)
            import c_int
            integer(c_int), value :: microseconds
        end subroutine
    end interface
contains
    subroutine react(rank, own)
        integer, intent(in) :: rank
        integer, intent(out) :: own
        call usleep(merge(500000, 1000, rank == 0))
        own = rank + 1
    end subroutine

    ! The first of two threads waits 0.4 s at the barrier.
    subroutine diffuse(cells)
        integer, intent(inout) :: cells
        integer :: i
        !$omp parallel num_threads(2)
        !$omp do schedule(static) reduction(+:cells)
        do i = 0, 1
            call usleep(400000 * i)
            cells = cells + 1
        end do
        !$omp end do
        !$omp end parallel
        cells = cells - 2
    end subroutine
end module
