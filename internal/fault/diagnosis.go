package fault

func diagnosisCodes() []Entry { return nil }
