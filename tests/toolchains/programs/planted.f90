! The same as planted.c, and a parallel loop. It takes nothing from the Fortran runtime; see flang_runtime.c.
program planted
    use chemistry
    implicit none
    include 'mpif.h'
    interface
        subroutine puts(text) bind(c)
            import c_char
            character(kind=c_char) :: text(*)
        end subroutine
    end interface
    integer :: rank, step, own, both, total, provided, error
    total = 0
    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    do step = 1, 4
        call react(rank, own)
        call MPI_Allreduce(own, both, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
        total = total + both
    end do
    call diffuse(total)
    if (rank == 0 .and. total == 12) call puts('12' // c_null_char)
    call MPI_Finalize(error)
end program
