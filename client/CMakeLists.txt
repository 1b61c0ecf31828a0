add_library(coreshield_client STATIC client.cpp containers.cpp experiment.cpp feed.cpp)
compile_by_folder(coreshield_client)
target_link_libraries(coreshield_client PUBLIC coreshield_dbus)
