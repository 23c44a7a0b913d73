find_package(benchmark REQUIRED)
unspool_add_subfolders()
