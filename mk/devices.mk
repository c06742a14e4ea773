CONVERTER_PARTS += convert/devices
