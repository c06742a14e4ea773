# What an installed tree holds beside programs and libraries; install, uninstall and the source package.

COMMANDS := $(notdir $(filter $(addprefix $(BUILD)/bin/,skin scan scout square scalasca),$(PRODUCTS)))
MAN_PAGES := $(COMMANDS:%=$(BUILD)/share/man/man1/%.1)
COMPLETIONS := $(COMMANDS:%=$(BUILD)/share/bash-completion/completions/%)
MODULE_FILE := $(BUILD)/share/modulefiles/tarry/$(VERSION)
MANUAL := $(addprefix $(BUILD)/share/doc/tarry/,$(wildcard README.md CHANGELOG.md COPYRIGHT doc/*.md doc/images/* \
    examples/*/*.c examples/*/*.cu examples/*/*.sh examples/*/Makefile))
PRODUCTS += $(MAN_PAGES) $(COMPLETIONS) $(MODULE_FILE) $(MANUAL) \
    $(BUILD)/lib/pkgconfig/tarry.pc $(BUILD)/lib/pkgconfig/tarry-pattern.pc

PURPOSE_skin := compile and link a program for measurement
PURPOSE_scan := run a program under measurement and analyse the run
PURPOSE_scout := find the wait states of a trace, and their causes
PURPOSE_square := list and explore where a run loses time
PURPOSE_scalasca := start skin, scan or square as older job scripts do

define fill_in
$(call announce,GEN)
$(Q)sed 's/@VERSION@/$(VERSION)/g' $< >$@
endef

$(MAN_PAGES): $(BUILD)/share/man/man1/%.1: $(BUILD)/bin/% tools/share/man_page.awk $(wildcard $(COMMANDS:%=doc/%.md))
	$(call announce,MAN)
	$(Q)help=$$($(EMULATOR) $< --help) && printf '%s\n' "$$help" | awk -v name=$* -v version=$(VERSION) -v purpose='$(PURPOSE_$*)' \
	    -f tools/share/man_page.awk - $(wildcard doc/$*.md) >$@

$(COMPLETIONS): tools/share/completion.bash
	$(copy)

$(MANUAL): $(BUILD)/share/doc/tarry/%: %
	$(copy)

$(MODULE_FILE): tools/share/modulefile.in mk/config.mk
	$(fill_in)

$(BUILD)/lib/pkgconfig/%.pc: tools/share/%.pc.in mk/config.mk
	$(fill_in)

INSTALLED = $(sort $(filter bin/% lib/% libexec/% include/% share/%,$(PRODUCTS:$(BUILD)/%=%)))
OWN_DIRECTORIES := lib/tarry libexec/tarry include/tarry share/doc/tarry share/modulefiles/tarry share/tarry
PACKAGE := tarry-$(VERSION)

# Through the environment, so that the path may hold any character. Not every shell expands the ~ in PREFIX=~/x.
from_home = $(if $(filter ~ ~/%,$(firstword $(1))),$(HOME)$(subst ^~,,^$(1)),$(1))
install uninstall: export TARRY_DESTINATION = $(call from_home,$(DESTDIR))$(call from_home,$(PREFIX))

.PHONY: install uninstall dist
install: all
	$(Q)umask 022 && mkdir -p "$$TARRY_DESTINATION" && tar -C $(BUILD) --mode=u+w,go=u-w -cf - $(INSTALLED) | \
	    tar -C "$$TARRY_DESTINATION" --no-same-owner -xf -
	@echo "Installed in $$TARRY_DESTINATION; put its bin directory in PATH."

uninstall:
	$(Q)cd "$$TARRY_DESTINATION" && rm -f $(INSTALLED) && rm -rf lib/tarry/python/__pycache__ && \
	    for directory in $(OWN_DIRECTORIES) include/scorep; do \
	        test ! -d $$directory || find $$directory -depth -type d -empty -delete; \
	    done

dist:
	$(Q)mkdir -p $(BUILD) && git archive --prefix=$(PACKAGE)/ -o $(BUILD)/$(PACKAGE).tar.gz HEAD
	@echo "$(BUILD)/$(PACKAGE).tar.gz holds the last commit."
