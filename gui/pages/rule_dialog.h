#pragma once

#include "base/error.h"
#include "model/rule.h"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLabel;
class QLineEdit;

namespace coreshield {

class Banner;
class OptionBoxes;

/// One rule. It stays open until the helper has taken it, so that a refusal loses no typing.
class RuleDialog : public QDialog {
    Q_OBJECT

public:
    /// A new rule begins with `cpus`.
    RuleDialog(const std::optional<Rule>& old, const CpuSet& cpus, QWidget* parent);

    /// The answer to submitted().
    void conclude(const std::optional<Error>& failure);

Q_SIGNALS:
    void submitted(const coreshield::Rule& rule);

private:
    /// In the order of the list.
    enum class Choice { Protect, Program, Unit, Container, Vm };

    Choice choice() const;
    std::string readProgram() const;
    void showKind();
    Rule read() const;
    void submit();

    QFormLayout* form_;
    QComboBox* kind_;
    QLineEdit* cpus_;
    OptionBoxes* options_;
    QWidget* programRow_;
    QLineEdit* program_;
    QLineEdit* tenant_;
    QLineEdit* user_;
    QLineEdit* thread_;
    QCheckBox* whileRunning_;
    QLabel* effect_;
    Banner* problem_;
    QPushButton* save_ = nullptr;
    bool isNew_;
};

} // namespace coreshield
