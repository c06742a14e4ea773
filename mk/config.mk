# What the user may set, and where the libraries are.

VERSION := 2.0.0

BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PYTHON ?= python3
PKG_CONFIG ?= pkg-config
# What starts the programs of a cross build, whose help goes into the man pages.
EMULATOR ?=

# A built tree remembers its compilers, so that a plain `make install` builds nothing anew.
COMPILERS := $(BUILD)/obj/compilers
remembered = $(shell sed -n 's/^$(1)=//p' $(COMPILERS) 2>/dev/null)
ifeq ($(origin CC),default)
CC := $(or $(call remembered,CC),cc)
endif
ifndef MPICC
MPICC := $(or $(call remembered,MPICC),mpicc)
endif
ifeq ($(origin MORE_MPICC),undefined)
MORE_MPICC := $(call remembered,MORE_MPICC)
endif

# $(call once,NAME,COMMAND): its output. It runs when first needed, and not again for each object.
once = $(if $(filter undefined,$(origin answer.$(1))),$(eval answer.$(1) := $$(shell $$(2))))$(answer.$(1))

# Recursive, so that they are asked only after `make check` has installed the packages.
have_package = $(call once,have.$(1),$(PKG_CONFIG) --exists $(1) 2>/dev/null && echo yes)
package_cflags = $(call once,cflags.$(1),$(PKG_CONFIG) --cflags $(1) 2>/dev/null)
package_libs = $(if $(call have_package,$(1)),$(shell $(PKG_CONFIG) --libs $(1)),$(error \
    pkg-config does not find '$(1)'. Install its development package, or run `make demo` on Debian))

OTF2_CFLAGS ?= $(if $(call have_package,otf2),$(call package_cflags,otf2),$(call once,otf2,otf2-config --cflags 2>/dev/null))
OTF2_LIBS ?= $(or $(if $(call have_package,otf2),,$(shell otf2-config --ldflags --libs 2>/dev/null)),$(call package_libs,otf2))
JANSSON_CFLAGS ?= $(call package_cflags,jansson)
JANSSON_LIBS ?= $(call package_libs,jansson)
# $(call compiles,FLAGS,HEADER,CONDITION): whether the header is there, and new enough.
HASH := \#
compiles = $(shell printf '$(HASH)include <%s>\n_Static_assert(%s, "");\n' '$(2)' '$(3)' | \
    $(CC) $(CPPFLAGS) $(1) -fsyntax-only -x c - 2>/dev/null && echo yes)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror=int-conversion
BASE_CFLAGS = -std=c17 -D_GNU_SOURCE -DTARRY_VERSION='"$(VERSION)"' -I. -Iinclude -I$(BUILD)/gen $(OTF2_CFLAGS) $(WARNINGS)
