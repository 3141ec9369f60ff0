package ir

// Kernel is an entry point, or a procedure that another kernel calls.
type Kernel struct {
	Name string
	// Doc is the comment above the kernel, without its slashes.
	Doc    string
	Params []Param
	// Sizes are the names in the parameters' extents, in order of first mention.
	Sizes []*Var
	Body  []Stmt
	Pos   Pos
	// Normal marks a kernel that is in the normal form of package pass already.
	Normal bool
	// Message marks a kernel with no body, whose calls pass cells of its one field between ranks. Only a
	// normal kernel calls one. Package link says what its sizes mean.
	Message bool
}

// Param is a field or a scalar: exactly one of the two is set.
type Param struct {
	Field  *Field
	Scalar *Var
}

// Name is the parameter's name.
func (p Param) Name() string {
	if p.Field != nil {
		return p.Field.Name
	}
	return p.Scalar.Name
}

// Field is a dense, row-major array. Its identity is its address. Two fields share no cell, unless
// both are parameters that the kernel only reads.
type Field struct {
	Name string
	Elem Type
	Axes []Axis
	Pos  Pos
}

// Axis is one dimension of a field. Its I64 extent reads no field and does not change while the field lives.
type Axis struct {
	Extent *Expr
	Rule   Rule
}

// Rule says what a read outside an axis gives.
type Rule uint8

// The boundary rules. With none, such a read is a fault.
const (
	NoRule Rule = iota
	Periodic
	Clamp
	Mirror
	Zero
)

func (r Rule) String() string { return [...]string{"", "periodic", "clamp", "mirror", "zero"}[r] }

// Extents lists the extent of each axis.
func (f *Field) Extents() []*Expr {
	extents := make([]*Expr, len(f.Axes))
	for i, a := range f.Axes {
		extents[i] = a.Extent
	}
	return extents
}

// Cells is the number of cells in f.
func (f *Field) Cells() *Expr { return Mul(Int(1), f.Extents()...) }

// At returns the expression that reads f at subs.
func (f *Field) At(subs ...*Expr) *Expr {
	return &Expr{Op: OpLoad, Type: f.Elem, Field: f, Args: subs}
}

// Stmt is one of the statement types below.
type Stmt interface{ stmt() }

// Sweep runs its stores at each point of its ranges, with all reads before all writes.
// It has exactly one point if it has no ranges.
type Sweep struct {
	// Ranges are listed outermost first. A bound may use the indices before it, and may read fields.
	Ranges []Range
	// Mask, if set, turns points off: they evaluate nothing else.
	Mask *Expr
	// Values are the block's lets. The stores refer to the same nodes, and each point evaluates them
	// whether or not a store does, so that their faults are reported.
	Values []*Expr
	Stores []Store
	Pos    Pos
}

// Store is one assignment of a sweep. No two plain stores of a sweep hit one cell, at any points.
type Store struct {
	// Ranges are the indices that belong to this statement alone.
	Ranges []Range
	// Guard, if set, must hold for Subs and Value to be evaluated and the store made. Only passes set it.
	Guard *Expr
	Field *Field
	Subs  []*Expr
	Value *Expr // of the field's type
	// Accumulate adds Value to the cell, which many points may hit.
	Accumulate bool
	Pos        Pos
}

// Let gives a scalar the value that it keeps to the end of the block.
type Let struct {
	Var   *Var
	Value *Expr
}

// Declare makes a local field, which lives to the end of the block. Its extents are not negative.
type Declare struct {
	Field *Field
	// Scratch marks a field whose cells are written before they are read. Any other starts as zeros.
	Scratch bool
}

// Repeat runs Body for each value of its range, whose bounds are evaluated once.
type Repeat struct {
	Range
	// Down starts at Hi-1 and steps towards Lo.
	Down bool
	Body []Stmt
	// Until, if set, ends the loop after a pass. It is in the scope of Body's declarations.
	Until *Expr
	// Batch says that the passes are small, and that none touches a cell that another writes. Only passes set it.
	Batch bool
	Pos   Pos
}

// If is a choice on scalars.
type If struct {
	Cond       *Expr
	Then, Else []Stmt
	Pos        Pos
}

// Call runs a kernel. The callee sees each field's cells under its own extents and rules; the asserts
// before the call have shown that the two agree in their number of cells.
type Call struct {
	Kernel *Kernel
	Args   []Arg   // one for each of Kernel.Params
	Sizes  []*Expr // one for each of Kernel.Sizes
	Pos    Pos
}

// Arg is a field or a scalar's value: exactly one of the two is set.
type Arg struct {
	Field *Field
	Value *Expr
}

// Assert stops the kernel with Fault unless Cond holds. Value, if set, is the fault's I64 value.
type Assert struct {
	Cond, Value *Expr
	Fault       *Fault
}

// Swap exchanges the storage of two fields of one shape, and negates the Bool variable Odd, which an
// earlier Let set to false. Only passes make one, and they swap back before either field's block ends.
type Swap struct {
	A, B *Field
	Odd  *Var
}

func (*Sweep) stmt()   {}
func (*Let) stmt()     {}
func (*Declare) stmt() {}
func (*Repeat) stmt()  {}
func (*If) stmt()      {}
func (*Call) stmt()    {}
func (*Assert) stmt()  {}
func (*Swap) stmt()    {}

// MaxCallDepth is how deep kernels may call each other before that is a fault.
const MaxCallDepth = 200
