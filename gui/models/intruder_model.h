#pragma once

#include "gui/models/row_model.h"
#include "model/intruder.h"

namespace coreshield {

/// The processes of one program that had one outcome, or a single process.
struct IntruderGroup {
    const Intruder& latest() const { return members.front(); }
    const Intruder& earliest() const {
        return *std::ranges::min_element(members, {}, &Intruder::firstAttempt);
    }

    QString key;
    std::vector<Intruder> members; // The latest first.
    std::uint64_t count = 0;
};

class IntruderModel : public RowModel<IntruderGroup, QString> {
    Q_OBJECT

public:
    enum ColumnIndex { Name, Result, Asked, User, Unit, ProcessId, Count, Last };

    explicit IntruderModel(std::function<std::string(Uid)> nameOfUser = userName);

    void show(std::vector<Intruder> intruders, bool grouped);

    /// Repeats have the same.
    static QString groupOf(const Intruder& intruder);
    static QString outcomeText(Outcome outcome);

private:
    QString keyOf(const IntruderGroup& group) const override { return group.key; }
    Cell cell(const IntruderGroup& group, int column) const override;
    QVariant extra(const IntruderGroup& group, int column, int role) const override;

    std::function<std::string(Uid)> nameOfUser_;
    QHash<Uid, QString> users_;
};

} // namespace coreshield
