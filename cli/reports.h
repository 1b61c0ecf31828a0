// What the commands print on standard output.
#pragma once

#include "base/json.h"
#include "client/preview.h"
#include "model/intruder.h"
#include "model/rule.h"

namespace coreshield {

void printJson(const Json& document);
void print(const Status& status);
void print(const Preview& preview);
void print(const IntruderReport& report);
void print(const RuleReport& report);

void print(const Record auto& report, bool asJson) {
    asJson ? printJson(toJson(report)) : print(report);
}

/// On standard error: a split core, and the services, containers and VMs that lose the CPUs.
void warnOfCosts(const Preview& preview);

} // namespace coreshield
