// What people write, and what the helper stores.
#include "base/json.h"
#include "helper/monitoring/intruder_log.h"
#include "helper/protection/journal.h"
#include "helper/rules/rule_file.h"
#include "model/budget.h"
#include "tests/fuzz/parsers.h"
#include "tools/hypercalls/campaign.h"

namespace coreshield::fuzz {
namespace {

/// An edit may be refused, but never changes another rule.
void readRules(std::string_view text) {
    const auto before = parseRules(text);
    const Rule added{.cpus = {8191}};
    if (std::ranges::none_of(before, [&](const Rule& each) { return each.isSame(added); })) {
        const auto after = parseRules(withoutRule(withRule(text, added), added));
        require(std::ranges::equal(before, after, &Rule::isSame));
    }
    if (!before.empty()) {
        require(parseRules(withoutRule(text, before.front())).size() == before.size() - 1);
    }
}

void readCampaign(std::string_view text) {
    (void)unlessRefused([&] { return Budget::parse(text); });
    using hypercalls::Campaign;
    const Campaign campaign = Campaign::parse(text, "campaign");
    require(campaign.callCount() > 0 && campaign.callCount() <= Campaign::maxCalls);
}

void readJournal(std::string_view text) {
    (void)unlessRefused([&] { return IntruderLog::load(fileWith(text)); });
    Json document = toJson(Journal::load(fileWith(text)));
    const Json saved = document;
    document["version"] = Journal::formatVersion;
    const auto again = unlessRefused([&] { return Journal::load(fileWith(document.dump())); });
    require(again && toJson(*again) == saved);
}

std::vector<std::string> ruleSeeds() {
    return {"version = 1\n\n[[protect]]\ncpus = \"2-3\"\noptions = [\"performance\"] # Why.\n\n"
            "[[admit]]\ncpus = [3]\nuser = 'alice'\nexecutable = \"/usr/bin/a\"\nthread = \"rt\"\n",
            "\xef\xbb\xbfversion = 1\r\n[[protect]]\r\ncpus = 1\r\n"};
}

std::vector<std::string> campaignSeeds() {
    return {"version 1\npoll-irq repeat=10000 # longest=50us,stolen=1%\nsend-ipi 0x1 0 2 3 "
            "delay=50us\n77\n"};
}

std::vector<std::string> journalSeeds() {
    const Journal full{.protections = {{.cpus = {3}, .leases = {{7, 8, 9}}}},
                       .workloads = {{.cpus = {3}, .cgroup = "/a"}},
                       .holders = {{.cpus = {3}}},
                       .claims = {{.cgroup = "/a"}},
                       .settings = {{.own = "0-3"}}};
    Json document = toJson(full);
    document["version"] = Journal::formatVersion;
    document["masks"] = Json::parse(R"([{"own":[0,1],"seen":[0],"threads":[[1,9]]}])");
    return {document.dump(),
            R"({"version":2,"protections":[{"leases":[":1.7"],"changes":[{"kind":"thread"}]}]})",
            R"({"version":2,"intruders":[{"id":1,"name":"a","asked":[3]}]})"};
}

} // namespace

const Parser rules{"rules", readRules, ruleSeeds};
const Parser campaigns{"campaigns", readCampaign, campaignSeeds};
const Parser journal{"journal", readJournal, journalSeeds};

} // namespace coreshield::fuzz
