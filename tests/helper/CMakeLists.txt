add_unit_test(tst_accounting coreshield_helper)
add_unit_test(tst_affinity_ledger coreshield_helper)
add_unit_test(tst_deadlines coreshield_helper)
add_unit_test(tst_formats coreshield_helper)
add_unit_test(tst_handover coreshield_helper)
add_unit_test(tst_polkit_authorizer coreshield_simulation)
add_unit_test(tst_protector coreshield_simulation)
add_unit_test(tst_quieting coreshield_helper)
add_unit_test(tst_refusal_budget coreshield_helper)
add_unit_test(tst_rule_engine coreshield_simulation)
add_unit_test(tst_rules coreshield_helper)
add_unit_test(tst_starvation coreshield_helper)
add_unit_test(tst_trace coreshield_helper coreshield_tools)
add_unit_test(tst_vms coreshield_helper)

add_native_test(helper-links COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/links.sh $<TARGET_FILE:core-shield-helper>
                $<TARGET_FILE:coreshield_recording> $<TARGET_FILE:coreshield_client> $<TARGET_FILE:coreshield_tools>
                INPUTS links.sh core-shield-helper coreshield_tools)
