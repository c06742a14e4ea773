# `make PREP=skin` builds the solver for measurement.

MPICC ?= mpicc
CFLAGS ?= -O2

solver: solver.c
	$(PREP) $(MPICC) $(CFLAGS) solver.c -o $@ -lm

.PHONY: clean
clean:
	rm -f solver
