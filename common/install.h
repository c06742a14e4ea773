/* install.h - finds the toolset's files from the running command, so that the tree can be moved. */
#ifndef COMMON_INSTALL_H
#define COMMON_INSTALL_H

/* The absolute path of "lib/libtarry.so", say, for a command in the tree's bin/. The caller frees it. */
char *install_path(const char *relative);
#endif
