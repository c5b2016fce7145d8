# A bounded stack of linked nodes, and a little arithmetic: `invaria record -- perl stack.pl`.
use v5.36;

package Stack {

    sub new ( $class, $capacity ) {
        return bless { top => undef, size => 0, capacity => $capacity }, $class;
    }

    sub put {
        my ( $self, $item ) = @_;
        die "the stack is full\n" if $self->{size} == $self->{capacity};
        $self->{top} = bless { item => $item, next => $self->{top} }, 'Node';
        $self->{size}++;
        return;
    }

    sub take {
        my $self = shift;
        my $node = $self->{top} // die "the stack is empty\n";
        $self->{top} = $node->{next};
        $self->{size}--;
        return $node->{item};
    }
}

sub area ( $w, $h ) { return $w * $h }

srand 1;
for ( 1 .. 60 ) {
    my $stack = Stack->new( 1 + int rand 12 );
    for ( 1 .. 30 ) {
        my $item = eval { rand() < 0.6 ? $stack->put( int( rand 1000 ) - 500 ) : $stack->take };
    }
    area( 1 + int rand 90, 1 + int rand 90 );
}
say 'done';
