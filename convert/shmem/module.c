#include "convert/module.h"

const struct convert_module convert_shmem = {0};
