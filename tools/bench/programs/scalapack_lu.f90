! Times pdgesv on a 2 x 2 grid of ranks, and checks the solution. The argument is the order.
program scalapack_lu
  implicit none
  integer, parameter :: block = 256
  integer, external :: numroc
  double precision, allocatable :: a(:, :), b(:), ones(:)
  integer, allocatable :: pivots(:)
  integer :: n, grid, rows, columns, row, column, unused, about_a(9), about_b(9), info, i
  integer(8) :: began, ended, rate
  character(16) :: text

  call get_command_argument(1, text)
  read (text, *) n
  call sl_init(grid, 2, 2)
  call blacs_gridinfo(grid, rows, columns, row, column)
  rows = numroc(n, block, row, 0, 2)
  columns = numroc(n, block, column, 0, 2)
  call descinit(about_a, n, n, block, block, 0, 0, grid, rows, info)
  call descinit(about_b, n, 1, block, block, 0, 0, grid, rows, info)
  allocate (a(rows, columns), b(rows), pivots(rows + block))
  allocate (ones(rows), source=1d0)
  call random_seed(size=unused)
  call random_seed(put=[(i + 100 * row + 1000 * column, i=1, unused)])
  call random_number(a)
  call pdgemv('N', n, n, 1d0, a, 1, 1, about_a, ones, 1, 1, about_b, 1, 0d0, b, 1, 1, about_b, 1)

  call system_clock(began, rate)
  call pdgesv(n, 1, a, 1, 1, about_a, pivots, b, 1, 1, about_b, info)
  call system_clock(ended)
  if (info /= 0 .or. (column == 0 .and. .not. all(abs(b - 1) < 1d-5))) error stop 'wrong'
  if (row + column == 0) print '(a, i0, a, f0.2, a)', 'pdgesv at n = ', n, ': ', dble(ended - began) / rate, ' s'
  call blacs_exit(0)
end program
