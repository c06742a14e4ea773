module physics
contains
    subroutine advance(total)
        integer :: total, i
        do i = 1, 3
            call inner()
        end do
    contains
        subroutine inner()
            total = total + i
            call outside(total)
        end subroutine
    end subroutine
end module

subroutine outside(total)
    integer :: total
    total = total * 2
end subroutine

program model
    use physics
    integer :: total = 0
    call advance(total)
    print '(i0)', total
end program
