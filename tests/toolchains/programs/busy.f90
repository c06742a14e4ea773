! Computes in a module's procedure, in a task of a team and outside, so that samples find it.
module kernels
    implicit none
    real(8), volatile :: x = 1
contains
    subroutine burn()
        integer :: i
        do i = 1, 8000000
            x = sqrt(x + 1)
        end do
    end subroutine

    subroutine step()
        !$omp parallel num_threads(2)
        !$omp single
        !$omp task
        call inner()
        !$omp end task
        !$omp end single
        !$omp end parallel
    contains
        subroutine inner()
            call burn()
        end subroutine
    end subroutine
end module

program busy
    use kernels
    call burn()
    call step()
end program
