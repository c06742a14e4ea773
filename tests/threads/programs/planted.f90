! The same waits as in planted.c.
module work
    use iso_c_binding
    implicit none
    integer :: entries = 0
    interface
        subroutine usleep(microseconds) bind(c)
            import c_int
            integer(c_int), value :: microseconds
        end subroutine
    end interface
contains
    subroutine imbalance()
        integer :: i
        !$omp parallel do schedule(static) num_threads(3)
        do i = 0, 2
            call usleep(merge(310000, 10000, i == 1))
        end do
        !$omp end parallel do
        entries = entries + 1
    end subroutine

    subroutine contention()
        !$omp parallel num_threads(3)
        !$omp critical(shared)
        call usleep(200000)
        entries = entries + 1
        !$omp end critical(shared)
        !$omp end parallel
        entries = entries + 1
    end subroutine

    subroutine serial()
        character(8) :: text
        call usleep(300000)
        !$omp parallel num_threads(3) private(text)
        !$omp atomic
        entries = entries + 1
        write (text, '(i0)') 1 ! takes the Fortran runtime's mutexes, which are not the program's
        !$omp end parallel
        entries = entries + 1
    end subroutine
end module

program planted
    use work
    implicit none
    call imbalance()
    call contention()
    call serial()
    print '(i0)', entries
end program
