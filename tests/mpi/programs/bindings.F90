! Two ranks, through the binding that BINDING selects: 1 for mpif.h, 2 for mpi, 3 for mpi_f08.
#if BINDING == 3
#define HANDLE(kind) type(kind)
#define IERROR
#else
#define HANDLE(kind) integer
#define IERROR , ierror
#endif

module scenes
#if BINDING == 2
    use mpi
#elif BINDING == 3
    use mpi_f08
#endif
    use, intrinsic :: iso_c_binding, only: c_int
    implicit none
#if BINDING == 1
    include 'mpif.h'
#endif
    integer :: rank, ierror

    interface
        subroutine usleep(microseconds) bind(c)
            import c_int
            integer(c_int), value :: microseconds
        end subroutine
    end interface
contains
    subroutine late_sender()
        integer :: item(1)
        item = 0
        call MPI_Barrier(MPI_COMM_WORLD IERROR)
        if (rank == 1) then
            call usleep(250000)
            call MPI_Send(item, 1, MPI_INTEGER, 0, 3, MPI_COMM_WORLD IERROR)
        else
            call MPI_Recv(item, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE IERROR)
        end if
    end subroutine

    subroutine requests()
        HANDLE(MPI_Request) :: pending(4)
        integer, asynchronous :: in(5), out(5), more(5)
        integer :: index
        logical :: done
        out = rank
        call MPI_Irecv(in, 5, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, pending(1) IERROR)
        call MPI_Irecv(more, 5, MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD, pending(2) IERROR)
        call MPI_Isend(out, 5, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, pending(3) IERROR)
        call MPI_Isend(out, 2, MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD, pending(4) IERROR)
        call MPI_Waitany(4, pending, index, MPI_STATUS_IGNORE IERROR)
        done = .false.
        do while (.not. done)
            call MPI_Test(pending(2), done, MPI_STATUS_IGNORE IERROR)
        end do
        call MPI_Waitall(4, pending, MPI_STATUSES_IGNORE IERROR)
        call MPI_Waitall(0, pending, MPI_STATUSES_IGNORE IERROR)
        if (any(in /= 1 - rank)) error stop 'the message is wrong'
    end subroutine

    subroutine addresses()
        integer, volatile :: sums(3)
        integer(MPI_ADDRESS_KIND) :: address(1)
        HANDLE(MPI_Datatype) :: absolute
        sums = rank + 1
        call MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD IERROR)
        if (any(sums /= 3)) error stop 'the sum is wrong'
        sums = rank
        call MPI_Get_address(sums, address(1) IERROR)
        call MPI_Type_create_hindexed(1, [3], address, MPI_INTEGER, absolute IERROR)
        call MPI_Type_commit(absolute IERROR)
        call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD IERROR)
        call MPI_Type_free(absolute IERROR)
        if (any(sums /= 1)) error stop 'the broadcast is wrong'
    end subroutine

    subroutine strings()
        HANDLE(MPI_Comm) :: copy
        HANDLE(MPI_Info) :: info
        character(MPI_MAX_OBJECT_NAME) :: name
        integer :: length
        logical :: found
        call MPI_Comm_dup(MPI_COMM_WORLD, copy IERROR)
        call MPI_Comm_set_name(copy, 'named in Fortran   ' IERROR)
        call MPI_Comm_get_name(copy, name, length IERROR)
        if (name /= 'named in Fortran' .or. length /= 16) error stop 'the name is wrong'
        call MPI_Info_create(info IERROR)
        call MPI_Info_set(info, 'colour', 'green' IERROR)
        call MPI_Info_get(info, 'colour', 20, name, found IERROR)
        if (.not. found .or. name(1:20) /= 'green') error stop 'the value is wrong'
        call MPI_Barrier(copy IERROR)
    end subroutine
end module

program bindings
    use scenes
    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank IERROR)
    call late_sender()
    call requests()
    call addresses()
    call strings()
    call MPI_Finalize(ierror)
end program
