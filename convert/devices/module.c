#include "convert/module.h"

const struct convert_module convert_devices = {0};
