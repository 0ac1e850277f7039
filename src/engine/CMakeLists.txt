runoff_layer(engine FOLDERS ops passes LINKS runoff_graph runoff_os)
