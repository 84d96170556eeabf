{-# LANGUAGE MagicHash #-}
{-# LANGUAGE UnboxedTuples #-}

-- | Primitive arrays of exact sizes.
module Zoo.Arrays (Held (..), bytes, pinnedBytes, alignedBytes, shrunkBytes, pointers, shrunkPointers) where

import Control.Concurrent (yield)
import Control.Monad (forM_, when)
import Foreign (peek)
import GHC.Exts
import GHC.IO (IO (..))

data Held a
  = Bytes (MutableByteArray# RealWorld)
  | Pointers (MutableArray# RealWorld a)
  | SmallPointers (SmallMutableArray# RealWorld a)

-- | Filled with bytes that a walk over what shrinking leaves behind would trip on.
filled :: Int -> (State# RealWorld -> (# State# RealWorld, MutableByteArray# RealWorld #)) -> IO (Held a)
filled (I# size) new = IO $ \s -> case new s of
  (# s', array #) -> (# setByteArray# array 0# size 0x58# s', Bytes array #)

bytes, pinnedBytes, alignedBytes :: Int -> IO (Held a)
bytes n@(I# size) = filled n (newByteArray# size)
pinnedBytes n@(I# size) = filled n (newPinnedByteArray# size)
alignedBytes n@(I# size) = filled n (newAlignedPinnedByteArray# size 64#)

shrunkBytes :: Int -> Held a -> IO (Held a)
shrunkBytes (I# size) held@(Bytes array) = IO $ \s -> (# shrinkMutableByteArray# array size s, held #)
shrunkBytes _ _ = fail "not a byte array"

-- | An array of that length, with the values in its last slots and the first of them in the rest.
pointers :: Int -> [a] -> IO (Held a)
pointers _ [] = fail "no values"
pointers n@(I# size) values@(first : _) = do
  Pointers array <- IO $ \s -> case newArray# size first s of (# s', new #) -> (# s', Pointers new #)
  forM_ (zip [n - length values ..] values) $ \(I# i, value) -> IO $ \s -> (# writeArray# array i value s, () #)
  pure (Pointers array)

foreign import ccall "&nonmoving_write_barrier_enabled" marking :: Ptr Word

-- | While the nonmoving collector marks, GHC 9.0.2's 'shrinkSmallMutableArray#' hands it the word
-- after the array as a pointer, which crashes it.
awaitEndOfMarking :: IO ()
awaitEndOfMarking = peek marking >>= \flag -> when (flag /= 0) (yield >> awaitEndOfMarking)

-- | A small array of both lists, then shrunk to hold only the first.
shrunkPointers :: [a] -> [a] -> IO (Held a)
shrunkPointers kept cut = case (length kept, length (kept ++ cut)) of
  (I# keptSize, I# size) -> do
    SmallPointers array <- IO $ \s -> case newSmallArray# size undefined s of
      (# s', new #) -> (# s', SmallPointers new #)
    forM_ (zip [0 ..] (kept ++ cut)) $ \(I# i, value) -> IO $ \s -> (# writeSmallArray# array i value s, () #)
    awaitEndOfMarking
    IO $ \s -> (# shrinkSmallMutableArray# array keptSize s, SmallPointers array #)
