{-# LANGUAGE CPP, MagicHash, UnboxedTuples #-}

-- | Values with the text that should stand for them, and a closure of every kind.
module Objects.Samples (shownValues, samples, dropped) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString as B
import qualified Data.ByteString.Lazy as L
import Data.IORef
import Data.Int
import qualified Data.Text as T
import Data.Word
import GHC.Compact (compact, compactSize)
import GHC.Conc
import GHC.Exts
import GHC.Exts.Heap (Box (..), asBox)
import GHC.IO (IO (..), unIO)
import GHC.IORef (IORef (..))
import GHC.STRef (STRef (..))
import Numeric.Natural (Natural)
import Objects.Threads (forkUntilBlocked, keptMVar)
import System.IO.Unsafe (unsafeInterleaveIO)
import System.Mem.StableName (makeStableName)

data Tree = Leaf | Node Tree Int Tree deriving (Show)

data Mixed = Mixed (Maybe Int) Int# Word#

-- | Showing a value evaluates all of it.
shown :: Show a => a -> IO (Box, String)
shown x = written (show x) x

written :: Show a => String -> a -> IO (Box, String)
written text x = do
  _ <- evaluate (length (show x))
  value <- evaluate x
  pure (asBox value, text)
{-# NOINLINE written #-}

-- | Hides a value from the optimiser, so that what is made of it is made on the heap.
opaque :: a -> IO a
opaque x = newIORef x >>= readIORef
{-# NOINLINE opaque #-}

shownValues :: IO [(Box, String)]
shownValues = do
  n <- opaque (1000 :: Int)
  let big = toInteger n ^ (20 :: Int) + 7
      octets = B.pack (map fromIntegral [n ..  n + 255])
      reals = [0, -0, 0.1, 0.05, 1 / 3, 100, 1234567.5, 1.0e7, -2.5e-300, 1 / 0, 0 / 0]
  sequence
    [ shown (n, -n, minBound :: Int, maxBound :: Word, (), True)
    , shown (fromIntegral n :: Int8, -300 :: Int16, minBound :: Int32, minBound :: Int64)
    , shown (fromIntegral n :: Word8, maxBound :: Word16, maxBound :: Word32, maxBound :: Word64)
    , shown (reals :: [Double])
    , shown [0.1, 16777216, -3.25e-10 :: Float]
    , shown [Just big, Just (-big), Just (-5), Just (2 ^ (64 :: Int)), Nothing]
    , shown [fromInteger big, 3 :: Natural]
    , shown ('x', '\'', '\n', "tab\t \"quoted\" back\\slash\SO\&H\DEL\128\&1" ++ show n)
    , shown (Node (Node Leaf (-n) Leaf) n Leaf, [[n], []], Left (Just (-1.5)) :: Either (Maybe Double) ())
    , shown (T.drop 2 (T.pack ("a text\n" ++ show n)))
    , shown (B.take 40 (B.drop 20 octets), B.take 9 (B.drop 85 octets), B.empty)
    , written "\"\955\128512\\ESC[0m\\8238\"" "\955\128512\ESC[0m\8238"
    , written "\"\955\128512\\ESC1000\"" (T.drop 1 (T.pack ("\128512\955\128512\ESC" ++ show n)))
    , written "Chunk \"AB\" (Chunk \"a\" Empty)"
        (L.fromChunks [B.take 2 (B.drop 89 octets), B.take 1 (B.drop 121 octets)])
    ]

-- | For the caller to let go of once it has grown old.
dropped :: IO Box
dropped = opaque Nothing >>= \x -> evaluate (Mixed x 1# 0xdeadbeef##) >>= \y -> pure $! asBox y

select :: (Int, Int) -> Maybe Int
select pair = Just (snd pair)
{-# NOINLINE select #-}

suspend :: Int -> Int -> Box
suspend a (I# b) = asBox (length (show a) + I# b)
{-# NOINLINE suspend #-}

capture :: Int -> Int -> IO Box
capture a (I# b) = pure (asBox (\c -> show (a, I# (b +# 1#), c :: Bool)))
{-# NOINLINE capture #-}

ternary :: Int# -> Maybe Int -> Int -> Int
ternary a b c = I# a + sum b + c
{-# NOINLINE ternary #-}

evaluatedCaf, unevaluatedCaf :: Int
evaluatedCaf = length (show (product [1 .. 30 :: Integer]))
{-# NOINLINE evaluatedCaf #-}
unevaluatedCaf = length (show (product [1 .. 40 :: Integer]))
{-# NOINLINE unevaluatedCaf #-}

-- | Can be stopped only at its heap check, which leaves a RET_FUN frame.
spin :: MutVar# RealWorld Int -> Int# -> State# RealWorld -> (# State# RealWorld, Int #)
spin var n s = case writeMutVar# var (I# n) s of
  s' -> if isTrue# (n <# 0#) then (# s', 0 #) else spin var (n +# 1#) s'
{-# NOINLINE spin #-}

interrupted :: IO Int
interrupted = do
  ref@(IORef (STRef var)) <- newIORef 0
  thunk <- unsafeInterleaveIO (IO (spin var 1#))
  thread <- forkIO (void (evaluate thunk))
  let wait = readIORef ref >>= \n -> when (n == 0) (yield >> wait)
  wait
  thunk <$ killThread thread

-- | The second thread to need it leaves a blocking queue.
contended :: IO Int
contended = do
  thunk <- keptMVar >>= unsafeInterleaveIO . takeMVar
  thunk <$ replicateM_ 2 (forkUntilBlocked (evaluate thunk))

data Arrays = Arrays (MutableByteArray# RealWorld) (Array# Int) (SmallMutableArray# RealWorld Int)

arrays :: Int -> IO Arrays
arrays n = IO $ \s0 -> case newByteArray# 19# s0 of
  (# s1, octets #) -> case newArray# 200# n (setByteArray# octets 0# 19# 65# s1) of
    (# s2, large #) -> case unsafeFreezeArray# large s2 of
      (# s3, frozen #) -> case newSmallArray# 3# n s3 of
        (# s4, small #) -> (# s4, Arrays octets frozen small #)

-- | An AP of bytecode that is never run, with a bitmap of three slots.
bytecode :: Arrays -> IO Box
bytecode (Arrays octets pointers _) = IO $ \s0 -> case newByteArray# 16# s0 of
  (# s1, bitmap #) ->
    case newBCO# (unsafeCoerce# octets) (unsafeCoerce# octets) pointers 0# (unsafeCoerce# bitmap)
      (writeIntArray# bitmap 1# 5# (writeIntArray# bitmap 0# 3# s1)) of
      (# s2, code #) -> case mkApUpd0# code of (# ap #) -> (# s2, asBox ap #)

continuation :: IO [(String, Box)]
#if __GLASGOW_HASKELL__ >= 906
continuation = IO $ \s0 -> case newPromptTag# s0 of
  (# s1, tag #) ->
    let captured = IO (control0# tag (\k -> unIO (pure [("continuation", asBox k)])))
     in prompt# tag (unIO (captured >>= \n -> [] <$ print (n + 1 :: Int))) s1
#else
continuation = pure []
#endif

samples :: IO [(String, Box)]
samples = do
  n <- opaque (1000 :: Int)
  pair <- unsafeInterleaveIO (pure (n, n))
  Just selector <- evaluate (select pair)
  function <- opaque ternary
  held <- {-# SCC planted #-} arrays n
  ref <- newIORef n
  waited <- keptMVar :: IO (MVar ())
  thread <- forkUntilBlocked (takeMVar waited)
  labelThread thread "sample"
  region <- compact (Just n)
  compactSize region >>= \size -> putStrLn ("compact_bytes=" ++ show size)
  _ <- evaluate evaluatedCaf
  let ring = n : n + 1 : ring
      long = [n .. 100 * n]
      strict :: IO a -> IO Box
      strict make = make >>= evaluate >>= \x -> pure $! asBox x
      lazy :: IO a -> IO Box
      lazy make = make >>= \x -> pure $! asBox x
  _ <- evaluate (sum (take 3 ring) + sum long)
  named <- mapM (\(label, make) -> (,) label <$> (make >>= evaluate))
    [ ("mixed", strict (pure (Mixed (Just n) -3# 0xfeedfacecafe##)))
    , ("thunk", pure (suspend n 77)), ("function", capture n 78), ("selector", lazy (pure selector))
    , ("pap", strict (pure (function 5# (Just n))))
    , ("static_function", lazy (pure function))
    , ("cafs", strict (pure (evaluatedCaf, unevaluatedCaf)))
    , ("interrupted", lazy interrupted), ("contended", lazy contended)
    , ("arrays", strict (pure held)), ("bytecode", bytecode held)
    , ("ref", strict (pure ref)), ("full", strict (newMVar n)), ("waited", strict (pure waited))
    , ("tvar", strict (newTVarIO n)), ("weak", strict (mkWeakIORef ref (pure ())))
    , ("stable_name", strict (makeStableName ref)), ("thread", strict (pure thread))
    , ("compact", strict (pure region)), ("ring", strict (pure ring))
    , ("long", strict (newTVarIO long))
    ]
  (named ++) <$> continuation
