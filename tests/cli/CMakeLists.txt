unspool_add_subfolders()
