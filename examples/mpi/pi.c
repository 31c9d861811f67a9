#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  const int slices = 1000000;
  int rank, ranks;
  double part = 0, pi;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int i = rank; i < slices; i += ranks) {
    double x = (i + 0.5) / slices;
    part += 4 / (1 + x * x) / slices;
  }
  MPI_Reduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("pi = %.6f from %d ranks\n", pi, ranks);
  return MPI_Finalize();
}
