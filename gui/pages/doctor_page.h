#pragma once

#include "gui/pages/page.h"
#include "tools/doctor/diagnosis.h"

#include <thread>

class QLabel;
class QLineEdit;
class QPushButton;

namespace coreshield {

class FindingModel;
class TableCard;
class TextPane;

/// What in the machine's set-up works against the selected CPUs.
class DoctorPage : public Page {
    Q_OBJECT

public:
    explicit DoctorPage(Session& session);

Q_SIGNALS:
    void failed(const QString& explanation);

private:
    void refresh() override;
    void readAudit();
    void examine();
    void diagnose(const std::optional<FeatureTrial>& trial, const std::optional<SmiCount>& smis);
    void onDiagnosis(const Result<doctor::Diagnosis>& outcome);
    void showFinding();

    FindingModel* model_;
    TableCard* table_;
    QPushButton* again_;
    QPushButton* readAudit_;
    TextPane* details_;
    QLineEdit* bootLine_;
    QLabel* bootAdvice_;
    QPushButton* copy_;
    /// The selection, and what was protected.
    std::optional<std::pair<CpuSet, CpuSet>> examined_;
    std::optional<AuditRules> audit_;
    bool isAsking_ = false;
    bool isExamining_ = false;
    std::jthread thread_;
};

} // namespace coreshield
