#pragma once

#include "gui/models/treatment.h"
#include "gui/pages/page.h"
#include "tools/doctor/diagnosis.h"

#include <thread>

class QLabel;
class QLineEdit;
class QProgressBar;
class QPushButton;

namespace coreshield {

class Actions;
class FindingModel;
class TableCard;
class TextPane;

/// What in the machine's set-up works against the selected CPUs.
class DoctorPage : public Page {
    Q_OBJECT

public:
    DoctorPage(Session& session, Actions& actions);

Q_SIGNALS:
    void failed(const QString& explanation);

private:
    void refresh() override;
    void readAudit();
    void examine();
    void diagnose(const std::optional<FeatureTrial>& trial, const std::optional<SmiCount>& smis);
    void onDiagnosis(const Result<doctor::Diagnosis>& outcome);
    void showFinding();
    void treat();

    Actions& actions_;
    FindingModel* model_;
    TableCard* table_;
    QPushButton* again_;
    QPushButton* readAudit_;
    TextPane* details_;
    QLineEdit* bootLine_;
    QLabel* bootAdvice_;
    QPushButton* copy_;
    QPushButton* treat_;
    QProgressBar* busy_;
    Treatment treatment_;
    /// The selection, and what was protected.
    std::optional<std::pair<CpuSet, CpuSet>> examined_;
    std::optional<AuditRules> audit_;
    bool isAsking_ = false;
    bool isExamining_ = false;
    bool isCancelled_ = false; // The examination that is under way.
    std::jthread thread_;
};

} // namespace coreshield
