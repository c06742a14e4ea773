CONVERTER_PARTS += convert/shmem
