package algebra

// A Visitor is told of every pattern and expression below a starting point,
// those inside EXISTS included. Either function may be nil.
type Visitor struct {
	Pattern func(Pattern)
	Expr    func(*Expr)
}

// WalkPattern visits p and all that it holds.
func (v Visitor) WalkPattern(p Pattern) {
	if v.Pattern != nil {
		v.Pattern(p)
	}
	switch p := p.(type) {
	case *Join:
		v.patterns(p.Parts...)
	case *Union:
		v.patterns(p.Parts...)
	case *LeftJoin:
		v.patterns(p.Left, p.Right)
		v.WalkExprs(p.Conditions...)
	case *Filter:
		v.WalkPattern(p.Input)
		v.WalkExprs(p.Conditions...)
	case *Minus:
		v.patterns(p.Left, p.Right)
	case *Graph:
		v.WalkPattern(p.Input)
	case *Extend:
		v.WalkPattern(p.Input)
		v.WalkExprs(p.Expr)
	case *Group:
		v.WalkPattern(p.Input)
		for _, a := range p.Aggregates {
			if a.Expr != nil {
				v.WalkExprs(a.Expr)
			}
		}
	case *Select:
		v.WalkPattern(p.Input)
		for _, o := range p.Order {
			v.WalkExprs(o.Expr)
		}
	}
}

func (v Visitor) patterns(list ...Pattern) {
	for _, p := range list {
		v.WalkPattern(p)
	}
}

// WalkExprs visits the expressions and all that they hold.
func (v Visitor) WalkExprs(list ...*Expr) {
	for _, e := range list {
		if v.Expr != nil {
			v.Expr(e)
		}
		v.WalkExprs(e.Args...)
		if e.Pattern != nil {
			v.WalkPattern(e.Pattern)
		}
	}
}

// ExprVars returns every variable that the expressions mention.
func ExprVars(list ...*Expr) (s VarSet) {
	collect(&s).WalkExprs(list...)
	return s
}

// PatternVars returns every variable that p mentions, in scope or not.
func PatternVars(p Pattern) (s VarSet) {
	collect(&s).WalkPattern(p)
	return s
}

func collect(s *VarSet) Visitor {
	return Visitor{
		Expr: func(e *Expr) { *s = s.With(e.Var) },
		Pattern: func(p Pattern) {
			switch p := p.(type) {
			case *BGP:
				for _, t := range p.Triples {
					*s = s.With(t.S.Var, t.P.Var, t.O.Var)
				}
			case *Graph:
				*s = s.With(p.Name.Var)
			case *Extend:
				*s = s.With(p.Var)
			case *Values:
				*s = s.With(p.Vars...)
			case *Group:
				*s = s.With(p.Keys...)
			case *Select:
				*s = s.With(p.Vars...)
			}
		},
	}
}
