# CUBE reports and square. Link $(CUBE), ahead of $(COMMON), with $(CUBE_LIBS).

CUBE := $(BUILD)/obj/libcube.a
CUBE_LIBS = $(call package_libs,zlib) $(call package_libs,expat)

$(call objects,cube_writer): PART_CFLAGS = $(call package_cflags,zlib) $(call package_cflags,expat) $(JANSSON_CFLAGS)
$(CUBE): $(call objects,cube_writer)
	$(archive)

SQUARE := $(call objects,tools/square $(addprefix tools/square/,findings digest listing page algebra scaling))
PRODUCTS += $(BUILD)/bin/square
$(SQUARE): PART_CFLAGS = $(JANSSON_CFLAGS) -DPAGE_SCRIPT='"$(PAGE_SCRIPT)"' -DPAGE_STYLE='"$(PAGE_STYLE)"'
$(BUILD)/bin/square: PART_LIBS = $(CUBE_LIBS) $(JANSSON_LIBS) -lm
$(BUILD)/bin/square: $(SQUARE) $(CUBE) $(COMMON)
	$(link_program)

# The page's scripts share one scope, so they are joined: first what all others need, and main.js last.
PAGE := tools/square/page/browser
PAGE_SCRIPT := $(BUILD)/gen/page.js
PAGE_STYLE := $(BUILD)/gen/page.css
PAGE_FIRST := $(patsubst %,$(PAGE)/%.js,elements model)
$(PAGE_SCRIPT): $(PAGE_FIRST) $(filter-out $(PAGE_FIRST) %/main.js,$(sort $(wildcard $(PAGE)/*.js))) $(PAGE)/main.js
$(PAGE_STYLE): $(PAGE)/style.css $(filter-out %/style.css,$(sort $(wildcard $(PAGE)/*.css)))
$(PAGE_SCRIPT) $(PAGE_STYLE):
	$(call announce,GEN)
	$(Q)cat $^ >$@
$(BUILD)/obj/tools/square/page/embedded.o: $(PAGE)/index.html $(PAGE_STYLE) $(PAGE_SCRIPT)

# Debian's eslint finds its modules by itself only under Debian's node.
LINTERS += lint-page
.PHONY: lint-page
lint-page: $(PAGE_SCRIPT)
	NODE_PATH=/usr/share/nodejs eslint -f unix --no-eslintrc -c $(PAGE)/.eslintrc.json $<

TEST_PROGRAMS += $(BUILD)/tests/rebuild
$(BUILD)/tests/rebuild $(BUILD)/tests/test_cube: PART_LIBS = $(CUBE_LIBS)
$(BUILD)/tests/test_cube: $(CUBE)
$(BUILD)/tests/rebuild: $(BUILD)/obj/tests/report/rebuild.o $(CUBE) $(COMMON)
	$(link_program)

TEST_PROGRAMS += $(BUILD)/tests/say
$(BUILD)/obj/tests/report/say.o: PART_CFLAGS = $(JANSSON_CFLAGS)
$(BUILD)/tests/say: PART_LIBS = $(JANSSON_LIBS) -lm
$(BUILD)/tests/say: $(BUILD)/obj/tests/report/say.o $(BUILD)/obj/tools/square/words.o $(CUBE) $(COMMON)
	$(link_program)
