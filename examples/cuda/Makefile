# An ordinary build: scan records CUDA without skin.

CUDA_HOME ?= /usr/local/cuda
MPICXX ?= mpicxx

uneven: uneven.cu
	$(CUDA_HOME)/bin/nvcc -ccbin $(MPICXX) -O2 -g $< -o $@

.PHONY: clean
clean:
	rm -f uneven
